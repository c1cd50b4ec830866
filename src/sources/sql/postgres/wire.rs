//! The messages of one connection. Requests are queued, and then sent together.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use postgres_protocol::IsNull;
use postgres_protocol::message::backend::{DataRowBody, Message};
use postgres_protocol::message::frontend::{self, BindError};
use tokio::io::{AsyncReadExt, AsyncWrite};
use tokio_postgres::fallible_iterator::FallibleIterator;
use tokio_postgres::types::Type;

use super::error::{Error, ServerError};
use crate::sources::sql::socket::Stream;

/// The name of the statement that lasts only until the next one is parsed.
pub const UNNAMED: &str = "";

const MIN_READ_SIZE: usize = 8 << 10;
/// An idle connection does not keep buffers that have grown beyond this.
const MAX_IDLE_BUFFER: usize = 256 << 10;

pub struct Wire {
    stream: Box<dyn Stream>,
    /// The requests that wait for the next `send`.
    pub queued: BytesMut,
    sending: BytesMut,
    needs_flush: bool,
    received: BytesMut,
    /// The size of the largest transfer since the buffers were new.
    largest_transfer: usize,
    /// The number of times that the server has yet to say that it is ready.
    unanswered: usize,
    is_in_transaction: bool,
}

impl Wire {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self {
            stream,
            queued: BytesMut::new(),
            sending: BytesMut::new(),
            needs_flush: false,
            received: BytesMut::new(),
            largest_transfer: 0,
            unanswered: 0,
            is_in_transaction: false,
        }
    }

    /// Returns the state after the latest request that the server has answered in full.
    pub fn is_in_transaction(&self) -> bool {
        self.is_in_transaction
    }

    pub fn parse(&mut self, name: &str, text: &str, types: &[Type]) -> Result<(), Error> {
        let types = types.iter().map(Type::oid);
        frontend::parse(name, text, types, &mut self.queued).map_err(Error::Unsendable)
    }

    pub fn describe(&mut self, name: &str) -> Result<(), Error> {
        frontend::describe(b'S', name, &mut self.queued).map_err(Error::Unsendable)
    }

    pub fn close_statement(&mut self, name: &str) -> Result<(), Error> {
        frontend::close(b'S', name, &mut self.queued).map_err(Error::Unsendable)
    }

    /// Runs a parsed statement. Its parameters and its results are text.
    pub fn execute<T: AsRef<str>>(
        &mut self,
        name: &str,
        parameters: impl IntoIterator<Item = Option<T>>,
    ) -> Result<(), Error> {
        let write = |parameter: Option<T>, out: &mut BytesMut| {
            let Some(text) = parameter else {
                return Ok(IsNull::Yes);
            };
            out.extend_from_slice(text.as_ref().as_bytes());
            Ok(IsNull::No)
        };
        let bound = frontend::bind(UNNAMED, name, [], parameters, write, [], &mut self.queued);
        bound.map_err(|error| match error {
            BindError::Conversion(error) => Error::Unsendable(io::Error::other(error)),
            BindError::Serialization(error) => Error::Unsendable(error),
        })?;
        frontend::execute(UNNAMED, 0, &mut self.queued).map_err(Error::Unsendable)
    }

    /// Parses and runs a statement that has no parameters.
    pub fn command(&mut self, text: &str) -> Result<(), Error> {
        self.parse(UNNAMED, text, &[])?;
        self.execute::<&str>(UNNAMED, [])
    }

    /// Sends the queued statements. After one of them fails, the server skips the others.
    pub fn sync(&mut self) {
        frontend::sync(&mut self.queued);
        self.send_request();
    }

    /// Sends several statements as one message, which a pooler cannot split between sessions.
    pub fn script(&mut self, text: &str) -> Result<(), Error> {
        frontend::query(text, &mut self.queued).map_err(Error::Unsendable)?;
        self.send_request();
        Ok(())
    }

    /// Sends a request that the server ends by saying that it is ready.
    pub fn send_request(&mut self) {
        self.unanswered += 1;
        self.send();
    }

    /// Sending happens while the answer is awaited.
    pub fn send(&mut self) {
        self.largest_transfer = self.largest_transfer.max(self.queued.len());
        self.sending.extend_from_slice(&self.queued);
        self.queued.clear();
    }

    /// Returns the next message that says something. An error from the server is an `Err`.
    pub async fn receive(&mut self) -> Result<Message, Error> {
        loop {
            match Message::parse(&mut self.received)? {
                None => poll_fn(|context| self.poll_transfer(context)).await?,
                Some(Message::ErrorResponse(body)) => {
                    return Err(Error::Server(ServerError::read(&body)?));
                }
                Some(
                    Message::ParseComplete
                    | Message::BindComplete
                    | Message::CloseComplete
                    | Message::NoticeResponse(_)
                    | Message::NotificationResponse(_)
                    | Message::ParameterStatus(_),
                ) => {}
                Some(Message::ReadyForQuery(body)) => {
                    self.unanswered = self.unanswered.saturating_sub(1);
                    self.is_in_transaction = body.status() != b'I';
                    self.release_large_buffers();
                    return Ok(Message::ReadyForQuery(body));
                }
                Some(message) => return Ok(message),
            }
        }
    }

    /// Returns the next row of the current statement, or its end.
    pub async fn next_row(&mut self) -> Result<Fetched, Error> {
        loop {
            match self.receive().await? {
                Message::DataRow(row) => return Ok(Fetched::Row(row)),
                Message::CommandComplete(body) => return Ok(Fetched::End(count_in(body.tag()?))),
                Message::EmptyQueryResponse => return Ok(Fetched::End(0)),
                Message::RowDescription(_) => {}
                _ => return Err(Error::unexpected()),
            }
        }
    }

    /// Returns the rows of the current statement, which is one of the driver's own.
    pub async fn rows(&mut self) -> Result<Vec<Vec<String>>, Error> {
        let mut rows = Vec::new();
        while let Fetched::Row(row) = self.next_row().await? {
            let values = values(&row)?.into_iter();
            rows.push(values.map(|text| text.unwrap_or_default().into()).collect());
        }
        Ok(rows)
    }

    /// Waits until the server has answered all that was sent. It fails at the first error.
    pub async fn finish(&mut self) -> Result<(), Error> {
        while self.unanswered > 0 {
            self.receive().await?;
        }
        Ok(())
    }

    /// Discards what a failed job has left unsent or unread.
    pub async fn settle(&mut self) -> Result<(), Error> {
        self.queued.clear();
        loop {
            match self.finish().await {
                Err(Error::Server(_)) => {}
                settled => return settled,
            }
        }
    }

    /// Waits until the server has closed the connection.
    pub async fn closed(&mut self) {
        while poll_fn(|context| self.poll_transfer(context)).await.is_ok() {
            self.received.clear();
        }
    }

    /// Reads while it writes. Otherwise, a server that is blocked on sending early results would
    /// never take the rest of a large request.
    fn poll_transfer(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        let sent = self.poll_send(context);
        self.received.reserve(MIN_READ_SIZE);
        let read = pin!(self.stream.read_buf(&mut self.received)).poll(context);
        self.largest_transfer = self.largest_transfer.max(self.received.len());
        // A server that closes the connection says why, so what can be read comes first.
        Poll::Ready(match (read, sent) {
            (Poll::Ready(Ok(1..)), _) => Ok(()),
            (Poll::Ready(Err(error)), _) | (_, Poll::Ready(Err(error))) => Err(error),
            (Poll::Ready(Ok(0)), _) => Err(io::Error::other("the server closed the connection")),
            (Poll::Pending, _) => return Poll::Pending,
        })
    }

    fn poll_send(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        while !self.sending.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.sending))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.sending.advance(written),
            }
            self.needs_flush = true;
        }
        if self.needs_flush {
            ready!(Pin::new(&mut self.stream).poll_flush(context))?;
            self.needs_flush = false;
        }
        Poll::Ready(Ok(()))
    }

    fn release_large_buffers(&mut self) {
        if self.largest_transfer > MAX_IDLE_BUFFER {
            for buffer in [&mut self.queued, &mut self.sending, &mut self.received] {
                *buffer = BytesMut::from(&buffer[..]);
            }
            self.largest_transfer = 0;
        }
    }
}

pub enum Fetched {
    Row(DataRowBody),
    /// The statement has ended, after it changed or returned this many rows.
    End(u64),
}

/// Returns the text of each value in a row, or `None` for NULL.
pub fn values(row: &DataRowBody) -> io::Result<Vec<Option<&str>>> {
    let text = |range| str::from_utf8(&row.buffer()[range]).map_err(io::Error::other);
    row.ranges()
        .map(|range| range.map(text).transpose())
        .collect()
}

/// Returns the count at the end of a tag such as `INSERT 0 3`.
fn count_in(tag: &str) -> u64 {
    let count = tag.rsplit(' ').next().and_then(|word| word.parse().ok());
    count.unwrap_or(0)
}
