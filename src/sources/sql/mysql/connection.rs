//! The commands of MySQL's protocol, and their results.
//!
//! A command is sent only after the answer to the one before it. The protocol does not provide for
//! anything else, and some proxies close a connection that tries it.

use std::sync::Arc;

use mysql_common::constants::{CapabilityFlags, ColumnType, Command, MAX_PAYLOAD_LEN, StatusFlags};
use mysql_common::io::ReadMysqlExt;
use mysql_common::packets::{
    Column, ComStmtExecuteRequestBuilder, ComStmtSendLongData, CommonOkPacket, OkPacket,
    OkPacketDeserializer, OkPacketKind, OldEofPacket, StmtPacket,
};
use mysql_common::proto::{Binary, Text};
use mysql_common::row::RowDeserializer;
use mysql_common::value::{ServerSide, Value};

use super::confinement::Confinement;
use super::wire::{Wire, lost, parse, serialize};
use super::{Settings, login};
use crate::sources::BACKGROUND;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::link::COMMAND_TIMEOUT;

const NO_ROWS: u8 = 0x00;
const END_OF_ROWS: u8 = 0xFE;
/// A row that starts with the byte of `END_OF_ROWS` has at least this many bytes.
const MIN_AMBIGUOUS_ROW: usize = 9;
/// The command's code, the statement's number and the parameter's number.
const LONG_DATA_HEADER: usize = 7;

/// No server sends a row with one of these types, and the library would panic on it.
const INTERNAL_TYPES: [ColumnType; 5] = [
    ColumnType::MYSQL_TYPE_TIMESTAMP2,
    ColumnType::MYSQL_TYPE_DATETIME2,
    ColumnType::MYSQL_TYPE_TIME2,
    ColumnType::MYSQL_TYPE_TYPED_ARRAY,
    ColumnType::MYSQL_TYPE_UNKNOWN,
];

pub struct Connection {
    wire: Wire,
    pub id: u32,
    unread: Unread,
    /// These two describe the result that ended last. One that has not ended has no warnings yet.
    pub affected_rows: u64,
    pub warnings: u16,
    confinement: Option<Arc<Confinement>>,
}

/// What the server still has to send for the latest command.
enum Unread {
    Nothing,
    Rows(Arc<[Column]>),
    AnotherResult,
}

/// A statement that the server keeps until the connection is reset.
pub struct Prepared {
    id: u32,
    pub text: String,
    pub parameters: Vec<Column>,
    pub columns: Vec<Column>,
}

impl Connection {
    pub async fn open(settings: &Settings) -> Result<Self, DriverError> {
        let (wire, id) = login::log_in(settings).await?;
        let mut connection = Self {
            wire,
            id,
            unread: Unread::Nothing,
            affected_rows: 0,
            warnings: 0,
            confinement: settings.confinement.clone(),
        };
        // The server would close the connection on a longer packet.
        let max_packet = match settings.tuning.max_packet {
            Some(bytes) => bytes,
            None => {
                let rows = connection.select("SELECT @@max_allowed_packet").await?;
                rows.concat().concat().parse().map_err(lost)?
            }
        };
        connection.wire.limit_packets(max_packet);
        Ok(connection)
    }

    /// Runs one or more statements, and discards their rows.
    pub async fn run(&mut self, script: &str) -> Result<(), DriverError> {
        self.command(Command::COM_QUERY, script).await?;
        self.begin_result().await?;
        self.finish().await
    }

    /// Runs one statement, and returns its rows as text.
    pub async fn select(&mut self, query: &str) -> Result<Vec<Vec<String>>, DriverError> {
        self.command(Command::COM_QUERY, query).await?;
        self.begin_result().await?;
        let text = |value| match value {
            Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into(),
            _ => String::new(),
        };
        let mut rows = Vec::new();
        while let Some((packet, columns)) = self.next_row_packet().await? {
            let row: RowDeserializer<(), Text> = parse(&packet, columns)?;
            rows.push(row.into_inner().unwrap().into_iter().map(text).collect());
        }
        Ok(rows)
    }

    pub async fn prepare(&mut self, text: &str) -> Result<Prepared, DriverError> {
        let confined = self.confinement.as_ref().map(|it| it.confine(text));
        let confined = confined.transpose().map_err(DriverError::Statement)?;
        let sent = confined.as_deref().unwrap_or(text);
        self.command(Command::COM_STMT_PREPARE, sent).await?;
        let header: StmtPacket = parse(&self.wire.receive().await?, ())?;
        Ok(Prepared {
            id: header.statement_id(),
            text: text.into(),
            parameters: self.read_columns(header.num_params().into()).await?,
            columns: self.read_columns(header.num_columns().into()).await?,
        })
    }

    /// Returns the columns of the first result, whose rows `next_row` then returns.
    pub async fn execute(
        &mut self,
        statement: &Prepared,
        values: &[Value],
    ) -> Result<Arc<[Column]>, DriverError> {
        if values.len() != statement.parameters.len() {
            return Err(DriverError::Statement(format!(
                "the statement takes {} parameters, but {} are given",
                statement.parameters.len(),
                values.len()
            )));
        }
        self.finish().await?;
        let (request, is_long) = ComStmtExecuteRequestBuilder::new(statement.id).build(values);
        let request = serialize(&request);
        if is_long {
            self.send_texts(statement, values).await?;
        }
        self.wire.send_command(&request).await?;
        self.begin_result().await
    }

    pub async fn next_row(&mut self) -> Result<Option<Vec<Value>>, DriverError> {
        let Some((packet, columns)) = self.next_row_packet().await? else {
            return Ok(None);
        };
        let row: RowDeserializer<ServerSide, Binary> = parse(&packet, columns)?;
        Ok(Some(row.into_inner().unwrap()))
    }

    /// Discards the remaining rows and results. It fails if a later statement of the command did.
    pub async fn finish(&mut self) -> Result<(), DriverError> {
        loop {
            match self.unread {
                Unread::Nothing => return Ok(()),
                Unread::Rows(_) => drop(self.next_row_packet().await?),
                Unread::AnotherResult => {
                    self.wire.begin_next_result();
                    self.begin_result().await?;
                }
            }
        }
    }

    /// Rolls back, and returns the session to the state that it had at login.
    pub async fn reset(&mut self) -> Result<(), DriverError> {
        self.command(Command::COM_RESET_CONNECTION, "").await?;
        self.wire.receive().await.map(drop)
    }

    async fn command(&mut self, command: Command, text: &str) -> Result<(), DriverError> {
        self.finish().await?;
        let packet = [&[command as u8], text.as_bytes()].concat();
        self.wire.send_command(&packet).await
    }

    /// Texts that do not fit into one packet with their statement go ahead of it, in pieces.
    async fn send_texts(
        &mut self,
        statement: &Prepared,
        values: &[Value],
    ) -> Result<(), DriverError> {
        for (index, value) in (0..=u16::MAX).zip(values) {
            let Value::Bytes(text) = value else { continue };
            let pieces = text.chunks(MAX_PAYLOAD_LEN - LONG_DATA_HEADER - 1);
            for piece in pieces.chain(text.is_empty().then_some(&[][..])) {
                let request = serialize(&ComStmtSendLongData::new(statement.id, index, piece));
                self.wire.send_command(&request).await?;
            }
        }
        Ok(())
    }

    async fn begin_result(&mut self) -> Result<Arc<[Column]>, DriverError> {
        // An error ends the whole command.
        self.unread = Unread::Nothing;
        self.warnings = 0;
        let packet = self.wire.receive().await?;
        if packet.first() == Some(&NO_ROWS) {
            self.end_result::<CommonOkPacket>(&packet)?;
            return Ok(Arc::default());
        }
        let count = packet.as_slice().read_lenenc_int().map_err(lost)?;
        let columns: Arc<[_]> = self.read_columns(count).await?.into();
        self.unread = Unread::Rows(columns.clone());
        let is_internal = |column: &Column| INTERNAL_TYPES.contains(&column.column_type());
        if columns.iter().any(is_internal) {
            return Err(lost("the server sent a column of an internal type"));
        }
        Ok(columns)
    }

    async fn read_columns(&mut self, count: u64) -> Result<Vec<Column>, DriverError> {
        let mut columns = Vec::new();
        for _ in 0..count {
            columns.push(parse(&self.wire.receive().await?, ())?);
        }
        // One more packet marks the end of the list.
        if count > 0 {
            self.wire.receive().await?;
        }
        Ok(columns)
    }

    async fn next_row_packet(&mut self) -> Result<Option<(Vec<u8>, Arc<[Column]>)>, DriverError> {
        let Unread::Rows(columns) = &self.unread else {
            return Ok(None);
        };
        let columns = columns.clone();
        let packet = self.wire.receive().await;
        let packet = packet.inspect_err(|_| self.unread = Unread::Nothing)?;
        if packet.first() == Some(&END_OF_ROWS) && packet.len() < MIN_AMBIGUOUS_ROW {
            return self.end_result::<OldEofPacket>(&packet).map(|()| None);
        }
        Ok(Some((packet, columns)))
    }

    fn end_result<Kind: OkPacketKind>(&mut self, packet: &[u8]) -> Result<(), DriverError> {
        let end: OkPacketDeserializer<Kind> = parse(packet, CapabilityFlags::CLIENT_PROTOCOL_41)?;
        let end: OkPacket = end.into_inner();
        self.affected_rows = end.affected_rows();
        self.warnings = end.warnings();
        let flags = end.status_flags();
        self.unread = if flags.contains(StatusFlags::SERVER_MORE_RESULTS_EXISTS) {
            Unread::AnotherResult
        } else {
            Unread::Nothing
        };
        Ok(())
    }
}

/// The server logs a warning for each connection that closes without saying so.
impl Drop for Connection {
    fn drop(&mut self) {
        let mut wire = std::mem::replace(&mut self.wire, Wire::closed());
        BACKGROUND.spawn(async move {
            let quitting = wire.send_command(&[Command::COM_QUIT as u8]);
            let _ = tokio::time::timeout(COMMAND_TIMEOUT, quitting).await;
        });
    }
}
