//! Mends the frames that lapin cannot read, before it sees them.
//!
//! RabbitMQ passes on whatever a publisher wrote. lapin ends the connection over a short string
//! that is not UTF-8, a deeply nested header or an oversized frame, and the message comes back.

mod header;
mod runtime;

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};
pub(crate) use header::DEFECT;
use lapin::protocol::constants::{FRAME_BODY, FRAME_HEADER, FRAME_HEARTBEAT, FRAME_METHOD};
pub(crate) use runtime::Kit;

/// A frame begins with its type, its channel and the size of its payload, and ends with one byte.
const PREFIX: usize = 7;
const CHUNK: usize = 64 * 1024;

/// A connection's stream. Writes pass through.
pub(crate) struct Mended<S> {
    stream: S,
    /// The largest frame that lapin takes.
    frame_max: Arc<AtomicUsize>,
    buffer: Vec<u8>,
    /// How much of the buffer was handed on, may be, and was read. A body frame is cleared as soon
    /// as it begins, so `cleared` can lie beyond `filled`.
    handed: usize,
    cleared: usize,
    filled: usize,
}

impl<S> Mended<S> {
    pub(crate) fn new(stream: S, frame_max: &Arc<AtomicUsize>) -> Self {
        Self {
            stream,
            frame_max: Arc::clone(frame_max),
            buffer: Vec::new(),
            handed: 0,
            cleared: 0,
            filled: 0,
        }
    }

    fn clear_frames(&mut self) {
        while let Some(&[kind, _, _, a, b, c, d]) = self
            .buffer
            .get(self.cleared..self.filled)
            .and_then(<[u8]>::first_chunk)
        {
            let start = self.cleared + PREFIX;
            let mut end = start.saturating_add(u32::from_be_bytes([a, b, c, d]) as usize);
            match kind {
                FRAME_METHOD | FRAME_HEADER if end >= self.filled => return,
                FRAME_METHOD => mend_method(&mut self.buffer[start..end]),
                FRAME_HEADER => {
                    let room = self.frame_max.load(Ordering::Relaxed) - PREFIX - 1;
                    if let Some(payload) = header::mend(&self.buffer[start..end], room) {
                        let size = (payload.len() as u32).to_be_bytes();
                        self.buffer[start - size.len()..start].copy_from_slice(&size);
                        self.filled = self.filled - (end - start) + payload.len();
                        let replaced = start..end;
                        end = start + payload.len();
                        self.buffer.splice(replaced, payload);
                    }
                }
                FRAME_BODY | FRAME_HEARTBEAT => {}
                // This is no AMQP server, which lapin will say.
                _ => end = usize::MAX,
            }
            self.cleared = end.saturating_add(1);
        }
    }
}

/// Replaces what is not UTF-8 in the names of a delivery, and in the reason for a closing, which
/// RabbitMQ cuts off at any byte.
fn mend_method(payload: &mut [u8]) {
    // For each short string, the length of the fields before it.
    let (gaps, mut rest): (&[usize], _) = match payload {
        [0, 60, 0, 60, deliver @ ..] => (&[0, 9, 0], deliver),
        [0, 10, 0, 50, close @ ..] | [0, 20, 0, 40, close @ ..] => (&[2], close),
        _ => return,
    };
    for &gap in gaps {
        let Some([length, after @ ..]) = rest.get_mut(gap..) else {
            return;
        };
        let Some((text, after)) = after.split_at_mut_checked((*length).into()) else {
            return;
        };
        while let Err(error) = str::from_utf8(text) {
            text[error.valid_up_to()] = b'?';
        }
        rest = after;
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Mended<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        while this.handed == this.cleared.min(this.filled) {
            this.buffer.copy_within(this.handed..this.filled, 0);
            this.cleared -= this.handed;
            this.filled -= std::mem::take(&mut this.handed);
            if this.buffer.len() < this.filled + CHUNK {
                this.buffer.resize(this.filled + CHUNK, 0);
            }
            let free = &mut this.buffer[this.filled..];
            match ready!(Pin::new(&mut this.stream).poll_read(context, free))? {
                0 => return Poll::Ready(Ok(0)),
                read => this.filled += read,
            }
            this.clear_frames();
        }
        let length = out.len().min(this.cleared.min(this.filled) - this.handed);
        out[..length].copy_from_slice(&this.buffer[this.handed..][..length]);
        this.handed += length;
        Poll::Ready(Ok(length))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Mended<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_close(context)
    }
}

#[cfg(test)]
mod tests {
    use lapin::protocol::basic::parse_properties;

    use super::*;

    /// Gives its bytes in pieces of any size.
    struct Trickle(Vec<u8>, fastrand::Rng);

    impl AsyncRead for Trickle {
        fn poll_read(
            mut self: Pin<&mut Self>,
            _: &mut Context<'_>,
            out: &mut [u8],
        ) -> Poll<io::Result<usize>> {
            let length = self.1.usize(1..200).min(self.0.len()).min(out.len());
            out[..length].copy_from_slice(self.0.drain(..length).as_slice());
            Poll::Ready(Ok(length))
        }
    }

    fn frame(kind: u8, payload: &[u8]) -> Vec<u8> {
        let size = (payload.len() as u32).to_be_bytes();
        [&[kind, 0, 1], &size[..], payload, &[0xce]].concat()
    }

    fn through(bytes: Vec<u8>, seed: u64) -> Vec<u8> {
        let trickle = Trickle(bytes, fastrand::Rng::with_seed(seed));
        let mut stream = Mended::new(trickle, &Arc::new(AtomicUsize::new(4096)));
        let (mut all, mut out) = (Vec::new(), [0; 50]);
        let context = &mut Context::from_waker(std::task::Waker::noop());
        while let Poll::Ready(Ok(read @ 1..)) = Pin::new(&mut stream).poll_read(context, &mut out) {
            all.extend(&out[..read]);
        }
        all
    }

    #[test]
    fn whatever_a_header_frame_holds_lapin_can_read_it_and_its_neighbours_are_untouched() {
        // A content type, the headers `a: "b"` and `n: [true]`, a priority and a correlation id.
        let sound = b"\0\x3c\0\0\0\0\0\0\0\0\0\x05\xac\0\x01t\0\0\0\x11\x01aS\0\0\0\x01b\x01nA\0\0\0\x02t\x01\x07\x02id";
        let body = frame(FRAME_BODY, &[0xff; 300]);
        let around = |payload: &[u8]| [&body[..], &frame(FRAME_HEADER, payload), &body].concat();
        assert_eq!(through(around(sound), 0), around(sound));
        let mut mended = 0;
        for seed in 0..2000 {
            let (mut random, mut payload) = (fastrand::Rng::with_seed(seed), sound.to_vec());
            for _ in 0..random.usize(1..4) {
                payload[random.usize(12..sound.len())] = random.u8(..);
            }
            payload.extend(std::iter::repeat_n(
                0,
                if seed % 50 == 0 { 5000 } else { 0 },
            ));
            let read = through(around(&payload), seed);
            let now = &read[body.len() + PREFIX..read.len() - body.len() - 1];
            assert_eq!(read, around(now), "seed {seed}");
            assert!(now.len() <= 4088 && now[..12] == sound[..12], "seed {seed}");
            assert!(
                matches!(parse_properties(&now[12..]), Ok(([], _))),
                "seed {seed}"
            );
            mended += usize::from(now != payload);
        }
        assert!(mended > 1000, "{mended}");
    }

    #[test]
    fn a_reason_that_was_cut_off_within_a_letter_can_be_read() {
        let close = |text: &[u8]| {
            frame(
                FRAME_METHOD,
                &[b"\0\x14\0\x28\x01\x96\x04", text, b"\0\0\0\0"].concat(),
            )
        };
        assert_eq!(through(close(b"\xc3\xa9\xc3."), 0), close("é?.".as_bytes()));
    }
}
