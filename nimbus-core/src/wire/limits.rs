/// Readers recurse, so this bounds their stack whatever the settings say.
pub(crate) const DEPTH_CEILING: usize = 128;

/// How large an envelope may be. Past a limit the sender gets an error and the receiver sets the
/// message aside.
///
/// ```
/// let limits = nimbus_core::Limits::default().with_max_bytes(16 << 20);
/// assert_eq!(limits.max_depth, 64);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The size of the whole envelope. The default is 4 MiB.
    pub max_bytes: usize,
    /// How many objects and arrays may enclose one another, the envelope included. The default is
    /// 64, which is also .NET's. More than 128 counts as 128.
    pub max_depth: usize,
}

impl Limits {
    /// Sets [`max_bytes`](Self::max_bytes).
    #[must_use]
    pub const fn with_max_bytes(mut self, max_bytes: usize) -> Self {
        self.max_bytes = max_bytes;
        self
    }

    /// Sets [`max_depth`](Self::max_depth).
    #[must_use]
    pub const fn with_max_depth(mut self, max_depth: usize) -> Self {
        self.max_depth = max_depth;
        self
    }

    pub(crate) fn depth(&self) -> usize {
        self.max_depth.min(DEPTH_CEILING)
    }

    /// The levels left for a body or the headers, below the envelope's own.
    pub(crate) fn inner_depth(&self) -> usize {
        self.depth().saturating_sub(1)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_bytes: 4 << 20,
            max_depth: 64,
        }
    }
}
