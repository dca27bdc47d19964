//! The constant description of a message type.

use std::borrow::Cow;

use super::{Answer, Message, Reply, Site};
use crate::catalog::{Kind, Schema};
use crate::wire::schema_of;

/// The description of a message type. Only generated code and [`Fault`](super::Fault) build one.
#[doc(hidden)]
#[derive(Debug)]
pub struct Contract {
    pub kind: Kind,
    pub name: &'static str,
    /// `Namespace:Name`, which its fault is named after even where the URN is overridden.
    pub full_name: &'static str,
    pub urn: &'static str,
    pub topic: &'static str,
    /// What `implements` lists. They are functions so that a cycle reaches the rules.
    pub bases: &'static [fn() -> &'static Contract],
    /// For `Fault<T>`, the contract of `T`.
    pub fault_of: Option<&'static Contract>,
    /// The wire name of its own `#[session_key]` field.
    pub session_key: Option<&'static str>,
    pub shape: Shape,
    pub docs: &'static [&'static str],
    pub allow: &'static [&'static str],
    pub rust_type: &'static str,
    pub site: Site,
}

/// The schemas of a message and of its reply.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub(crate) schema: fn() -> Schema,
    pub(crate) reply: Option<ReplyShape>,
}

impl Shape {
    pub const fn of<M: Message>() -> Self {
        Self {
            schema: schema_of::<M>,
            reply: M::Answer::SHAPE,
        }
    }
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct ReplyShape {
    pub(crate) name: &'static str,
    pub(crate) urn: &'static str,
    pub(crate) schema: fn() -> Schema,
}

impl ReplyShape {
    pub(super) const fn of<R: Reply>() -> Self {
        Self {
            name: R::REPLY_NAME,
            urn: R::URN,
            schema: schema_of::<R>,
        }
    }
}

impl Contract {
    pub fn urn(&self) -> Cow<'static, str> {
        Cow::Borrowed(self.urn)
    }

    pub fn topic(&self) -> Cow<'static, str> {
        Cow::Borrowed(self.topic)
    }

    pub fn fault_urn(&self) -> String {
        format!("urn:message:MassTransit:Fault[[{}]]", self.full_name)
    }

    pub fn fault_topic(&self) -> String {
        format!(
            "MassTransit:Fault--{}--",
            self.full_name.replace(['+', '[', ']'], "-")
        )
    }

    pub fn reply_urn(&self) -> Option<&'static str> {
        self.shape.reply.map(|reply| reply.urn)
    }

    /// Its own session key, or else that of the nearest base that has one.
    pub fn inherited_session_key(&'static self) -> Option<&'static str> {
        self.identities().iter().find_map(|each| each.session_key)
    }

    /// This contract, then each base at any depth, once.
    pub fn identities(&'static self) -> Vec<&'static Contract> {
        let mut found = vec![self];
        let mut next = 0;
        while let Some(contract) = found.get(next) {
            for base in contract.direct_bases() {
                if found.iter().all(|seen| seen.urn != base.urn) {
                    found.push(base);
                }
            }
            next += 1;
        }
        found
    }

    /// A fault lists the faults of all ancestors, since a catalog may lack those in between.
    pub(crate) fn direct_bases(&self) -> Vec<&'static Contract> {
        match self.fault_of {
            Some(message) => message.identities()[1..]
                .iter()
                .map(|base| base.any_fault())
                .collect(),
            None => self.bases.iter().map(|base| base()).collect(),
        }
    }
}
