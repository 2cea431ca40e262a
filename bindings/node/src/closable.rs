//! What `close()` can drop without waiting for the garbage collector.

use std::cell::RefCell;
use std::rc::Rc;

use uniflake::{Error, ErrorKind};

/// Clones share one value, so closing any closes all.
pub struct Closable<T> {
    /// What an error calls the value.
    noun: &'static str,
    value: Rc<RefCell<Option<T>>>,
}

impl<T> Clone for Closable<T> {
    fn clone(&self) -> Self {
        Self { noun: self.noun, value: Rc::clone(&self.value) }
    }
}

impl<T> Closable<T> {
    pub fn new(noun: &'static str, value: T) -> Self {
        Self { noun, value: Rc::new(RefCell::new(Some(value))) }
    }

    /// For the ordinary call, which leaves errors to the slow one.
    #[inline]
    pub fn if_open<R>(&self, work: impl FnOnce(&T) -> Option<R>) -> Option<R> {
        work(self.value.borrow().as_ref()?)
    }

    pub fn with<R>(&self, work: impl FnOnce(&T) -> uniflake::Result<R>) -> uniflake::Result<R> {
        self.if_open(|value| Some(work(value))).unwrap_or_else(|| {
            Err(Error::new(ErrorKind::InvalidInput, format!("this {} has been closed", self.noun)))
        })
    }

    /// A handle of the call's own, which outlives a `close()`.
    pub fn open(&self) -> uniflake::Result<T>
    where
        T: Clone,
    {
        self.with(|value| Ok(value.clone()))
    }

    pub fn close(&self) {
        self.value.take();
    }
}
