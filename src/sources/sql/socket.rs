//! A TCP socket that is watched by whichever runtime uses it.
//!
//! Each worker has a runtime of its own, and all of them share a pool. A socket that stayed with
//! the runtime that opened it would need a second thread to wake up for every answer.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::runtime::{Handle, Id};

/// What a driver talks over: a socket of any kind, with TLS or without.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub struct Socket {
    /// This is `None` after a move has failed.
    stream: Option<TcpStream>,
    runtime: Id,
}

impl Socket {
    pub fn new(stream: TcpStream) -> Self {
        Self {
            stream: Some(stream),
            runtime: Handle::current().id(),
        }
    }

    fn here(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        let runtime = Handle::current().id();
        if let Some(stream) = self.stream.take_if(|_| self.runtime != runtime) {
            self.stream = Some(TcpStream::from_std(stream.into_std()?)?);
            self.runtime = runtime;
        }
        let stream = self.stream.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        Ok(Pin::new(stream))
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        self.here()?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.here()?.poll_write(context, bytes)
    }

    /// A socket has no buffer to flush.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.here()?.poll_shutdown(context)
    }
}
