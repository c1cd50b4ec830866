//! A stream of MySQL's packets.

use std::io;

use bytes::BytesMut;
use flate2::Compression;
use mysql_common::io::ParseBuf;
use mysql_common::proto::codec::PacketCodec;
use mysql_common::proto::codec::error::PacketCodecError;
use mysql_common::proto::{MyDeserialize, MySerialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::error;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::socket::Stream;

const ERROR: u8 = 0xFF;
const READ_SIZE: usize = 16 << 10;

pub struct Wire {
    stream: Box<dyn Stream>,
    codec: PacketCodec,
    received: BytesMut,
    /// Whether a packet was left half sent or unread, because of an error or a timeout. What the
    /// server sends next would then be taken for the answer to another command.
    is_out_of_step: bool,
}

impl Wire {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self {
            stream,
            codec: PacketCodec::default(),
            received: BytesMut::new(),
            is_out_of_step: false,
        }
    }

    /// Returns a wire on which every read fails.
    pub fn closed() -> Self {
        Self::new(Box::new(tokio::io::empty()))
    }

    /// Goes on over the stream that `wrap` makes of this one.
    pub async fn upgrade<S: Stream + 'static, F: Future<Output = io::Result<S>>>(
        self,
        wrap: impl FnOnce(Box<dyn Stream>) -> F,
    ) -> Result<Self, DriverError> {
        Ok(Self {
            stream: Box::new(wrap(self.stream).await.map_err(lost)?),
            // Nothing that came before the upgrade may pass as encrypted.
            received: BytesMut::new(),
            ..self
        })
    }

    pub fn compress(&mut self, level: Compression) {
        self.codec.compress(level);
    }

    pub fn limit_packets(&mut self, max_bytes: usize) {
        self.codec.max_allowed_packet = max_bytes;
    }

    /// With compression, the server numbers the packets of each further result anew.
    pub fn begin_next_result(&mut self) {
        self.codec.sync_seq_id();
    }

    /// Sends the first packet of an exchange.
    pub async fn send_command(&mut self, packet: &[u8]) -> Result<(), DriverError> {
        self.codec.reset_seq_id();
        self.send(packet).await
    }

    pub async fn send(&mut self, mut packet: &[u8]) -> Result<(), DriverError> {
        // Compression can make a packet longer, and the library cuts off what does not fit.
        let mut framed = BytesMut::with_capacity(packet.len() + packet.len() / 4 + 128);
        self.codec.encode(&mut packet, &mut framed)?;
        self.begin_transfer()?;
        self.stream.write_all(&framed).await.map_err(lost)?;
        self.stream.flush().await.map_err(lost)?;
        self.is_out_of_step = false;
        Ok(())
    }

    /// An error packet becomes the error.
    pub async fn receive(&mut self) -> Result<Vec<u8>, DriverError> {
        self.begin_transfer()?;
        let packet = self.next_packet().await?;
        self.is_out_of_step = false;
        match packet.split_first() {
            Some((&ERROR, body)) => Err(error::from_packet(body)),
            _ => Ok(packet),
        }
    }

    fn begin_transfer(&mut self) -> Result<(), DriverError> {
        if std::mem::replace(&mut self.is_out_of_step, true) {
            return Err(lost("an earlier exchange with the server broke off"));
        }
        Ok(())
    }

    async fn next_packet(&mut self) -> Result<Vec<u8>, DriverError> {
        let mut packet = Vec::new();
        while !self.codec.decode(&mut self.received, &mut packet)? {
            self.received.reserve(READ_SIZE);
            let count = self.stream.read_buf(&mut self.received).await;
            if count.map_err(lost)? == 0 {
                return Err(lost("the server closed the connection"));
            }
        }
        Ok(packet)
    }
}

impl From<PacketCodecError> for DriverError {
    fn from(error: PacketCodecError) -> Self {
        match error {
            PacketCodecError::PacketTooLarge => Self::TooBig,
            other => lost(other),
        }
    }
}

pub fn parse<'a, T: MyDeserialize<'a>>(
    packet: &'a [u8],
    context: T::Ctx,
) -> Result<T, DriverError> {
    ParseBuf(packet).parse(context).map_err(lost)
}

pub fn serialize(message: &impl MySerialize) -> Vec<u8> {
    let mut packet = Vec::new();
    message.serialize(&mut packet);
    packet
}

pub fn lost(cause: impl ToString) -> DriverError {
    DriverError::Unreachable(cause.to_string())
}
