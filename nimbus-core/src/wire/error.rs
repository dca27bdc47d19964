/// Why an envelope, or the message in it, cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It is larger than [`Limits::max_bytes`](crate::Limits::max_bytes).
    #[error("the envelope has {size} bytes, and the limit is {limit}")]
    TooLarge {
        /// Its size in bytes.
        size: usize,
        /// The limit in force.
        limit: usize,
    },
    /// It is nested deeper than [`Limits::max_depth`](crate::Limits::max_depth).
    #[error("the envelope is nested deeper than the limit of {limit} levels")]
    TooDeep {
        /// The limit in force.
        limit: usize,
    },
    /// It is not JSON.
    #[error("not valid JSON: {reason}")]
    #[non_exhaustive]
    NotJson {
        /// What is wrong, and where.
        reason: String,
    },
    /// It is JSON, but not an envelope.
    #[error("not a valid envelope: {reason}")]
    #[non_exhaustive]
    NotEnvelope {
        /// What is wrong.
        reason: String,
    },
    /// The message does not fit the contract.
    #[error("cannot read the message at {path}: {reason}")]
    #[non_exhaustive]
    Field {
        /// The JSON path from the message's root, such as `$.lines[2].sku`.
        path: String,
        /// What is wrong there.
        reason: String,
    },
}

/// Why a message cannot be written in a form that its consumers could read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// It is larger than [`Limits::max_bytes`](crate::Limits::max_bytes).
    #[error("the message takes {size} bytes, and the limit is {limit}")]
    TooLarge {
        /// Its size in bytes.
        size: usize,
        /// The limit in force.
        limit: usize,
    },
    /// It is nested deeper than [`Limits::max_depth`](crate::Limits::max_depth).
    #[error("the message is nested deeper than the limit of {limit} levels")]
    TooDeep {
        /// The limit in force.
        limit: usize,
    },
    /// A field holds a value that has no portable form, such as NaN.
    #[error("cannot write the message at {path}: {reason}")]
    #[non_exhaustive]
    Field {
        /// The JSON path from the message's root, such as `$.lines[2].weight`.
        path: String,
        /// What is wrong there.
        reason: String,
    },
}
