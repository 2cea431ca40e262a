//! A reply's body. A long one is written out piece by piece as the client reads, because a batch
//! takes nearly three times the memory as text that it takes as numbers.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use hyper::body::{Body, Bytes, Frame, SizeHint};

pub struct Content {
    first: Option<String>,
    rest: Box<dyn Iterator<Item = String> + Send>,
    unsent_bytes: usize,
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { unsent_bytes: text.len(), first: Some(text), rest: Box::new(std::iter::empty()) }
    }
}

impl Content {
    /// Pieces after the first are made twice: once for `Content-Length`, and once to be sent.
    pub fn in_pieces(count: usize, piece: impl Fn(usize) -> String + Send + 'static) -> Self {
        let mut content = Self::from(piece(0));
        if count > 1 {
            content.unsent_bytes += (1..count).map(|at| piece(at).len()).sum::<usize>();
            content.rest = Box::new((1..count).map(piece));
        }
        content
    }
}

impl Body for Content {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = self.first.take().or_else(|| self.rest.next());
        self.unsent_bytes -= piece.as_ref().map_or(0, String::len);
        Poll::Ready(piece.map(|text| Ok(Frame::data(text.into()))))
    }

    fn is_end_stream(&self) -> bool {
        self.unsent_bytes == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.unsent_bytes as u64)
    }
}
