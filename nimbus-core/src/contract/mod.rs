//! What the attributes say about a type.

use std::borrow::Cow;

use serde::{Serialize, de::DeserializeOwned};

use crate::catalog::Kind;

/// A type marked `#[command]` or `#[event]`.
pub trait Message: Serialize + DeserializeOwned + schemars::JsonSchema + Send + 'static {
    #[doc(hidden)]
    fn contract() -> &'static Contract;
}

/// A type marked `#[command]`: it asks for work and has exactly one consumer.
pub trait Command: Message {}

/// A type marked `#[event]`: it says that something happened, to any number of consumers.
pub trait Event: Message {}

/// A command with `reply = ...`.
pub trait Request: Command {
    /// What its handler returns.
    type Reply: Reply;
}

/// A type that can answer a request: a `#[payload]` or an `#[event]`.
pub trait Reply: Serialize + DeserializeOwned + schemars::JsonSchema + Send + 'static {
    #[doc(hidden)]
    const URN: &'static str;
}

/// A type marked `#[endpoint]`: one logical service with one queue.
pub trait Endpoint: 'static {
    /// The endpoint's name, which is also its queue's.
    const NAME: &'static str;
}

/// The constant description of a message type. Only generated code builds one.
#[doc(hidden)]
#[derive(Debug)]
pub struct Contract {
    pub kind: Kind,
    pub urn: &'static str,
    pub topic: &'static str,
    /// Direct bases only.
    pub bases: &'static [fn() -> &'static Contract],
    /// The wire name of the `#[session_key]` field.
    pub session_key: Option<&'static str>,
}

impl Contract {
    pub fn urn(&self) -> Cow<'static, str> {
        Cow::Borrowed(self.urn)
    }

    pub fn topic(&self) -> Cow<'static, str> {
        Cow::Borrowed(self.topic)
    }

    /// This contract, then each base at any depth, once.
    pub fn identities(&'static self) -> Vec<&'static Contract> {
        let mut found = vec![self];
        let mut next = 0;
        while let Some(contract) = found.get(next) {
            for base in contract.bases.iter().map(|base| base()) {
                if found.iter().all(|seen| seen.urn() != base.urn()) {
                    found.push(base);
                }
            }
            next += 1;
        }
        found
    }
}
