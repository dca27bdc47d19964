//! What decides between variants that a value fits.

/// How well a value fits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Score {
    /// How many of its keys are fields.
    pub(super) known: usize,
    pub(super) respelled: bool,
}

impl Score {
    pub(super) fn add(&mut self, inner: Self) {
        self.known += inner.known;
        self.respelled |= inner.respelled;
    }

    pub(super) fn scalar(respelled: bool) -> Self {
        Self {
            known: 0,
            respelled,
        }
    }
}
