//! A caller's socket. It takes turns with the others, and ends if its answer is not read.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

use super::ListenerState;
use super::intake::{Intake, Phase};
use super::turns::Turn;

/// What is read in one turn stays in the connection's buffer until the turn is over.
const READ_TURN_BYTES: usize = 16 << 10;
pub const TURN_BYTES: usize = 256 << 10;
/// How long an answer waits for its reader to make room in the socket.
const MAX_STALL: Duration = Duration::from_secs(30);

pub struct Socket {
    stream: TcpStream,
    listener: Rc<ListenerState>,
    pub intake: Rc<Intake>,
    reading: Turn,
    writing: Turn,
    /// This runs while the socket takes no more of an answer.
    stall: Option<Pin<Box<Sleep>>>,
}

impl Socket {
    pub fn new(stream: TcpStream, listener: Rc<ListenerState>) -> Self {
        listener.connections.open.fetch_add(1, Relaxed);
        let _ = stream.set_nodelay(true);
        // Otherwise the kernel would take megabytes of an unread answer, which no budget would count.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(128 << 10);
        Self {
            stream,
            listener,
            intake: Rc::default(),
            reading: Turn::default(),
            writing: Turn::default(),
            stall: None,
        }
    }

    /// Returns the number of bytes read, which is 0 at the end.
    fn poll_stream(&mut self, cx: &mut Context, buf: &mut ReadBuf) -> Poll<io::Result<usize>> {
        let before = buf.filled().len();
        let Poll::Ready(result) = Pin::new(&mut self.stream).poll_read(cx, buf) else {
            self.reading.restart();
            return Poll::Pending;
        };
        let read = buf.filled().len() - before;
        self.reading.count(read);
        Poll::Ready(result.map(|()| read))
    }

    #[cold]
    #[inline(never)]
    fn poll_discard(&mut self, cx: &mut Context) -> Poll<io::Result<()>> {
        let mut scratch = [MaybeUninit::uninit(); 64 << 10];
        loop {
            ready!(self.reading.poll_go_on(cx, TURN_BYTES));
            if ready!(self.poll_stream(cx, &mut ReadBuf::uninit(&mut scratch)))? == 0 {
                return Poll::Ready(Ok(()));
            }
        }
    }

    fn poll_send(
        &mut self,
        cx: &mut Context,
        send: impl FnOnce(Pin<&mut TcpStream>, &mut Context) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        ready!(self.writing.poll_go_on(cx, TURN_BYTES));
        if let Poll::Ready(sent) = send(Pin::new(&mut self.stream), cx) {
            self.stall = None;
            return Poll::Ready(sent.inspect(|bytes| self.writing.count(*bytes)));
        }
        let start = || Box::pin(sleep(MAX_STALL));
        ready!(self.stall.get_or_insert_with(start).as_mut().poll(cx));
        // A reset also frees what the kernel has queued.
        let _ = socket2::SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if this.intake.phase() == Phase::Closing {
            return this.poll_discard(cx);
        }
        ready!(this.reading.poll_go_on(cx, READ_TURN_BYTES));
        ready!(this.intake.poll_may_read(cx, &this.listener.live))?;
        let read = ready!(this.poll_stream(cx, buf))?;
        this.intake.count(read);
        // The answer to a new request does not wait because earlier answers add up to a turn.
        this.writing.restart();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.get_mut()
            .poll_send(cx, |stream, cx| stream.poll_write(cx, buf))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        bufs: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.get_mut()
            .poll_send(cx, |stream, cx| stream.poll_write_vectored(cx, bufs))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.listener.connections.open.fetch_sub(1, Relaxed);
    }
}
