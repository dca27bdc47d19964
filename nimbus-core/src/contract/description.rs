//! The constant description of a message type.

use std::borrow::Cow;

use schemars::{Schema, SchemaGenerator};

use super::{Kind, MaybeReply, Message, Reply, Site, with_bases};

/// Generates the schema of one type, without making its users generic.
pub(crate) type Generate = fn(SchemaGenerator) -> Schema;

/// The description of a message type. Only generated code and [`Fault`](crate::Fault) build one.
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
    pub bodies: Bodies,
    pub docs: &'static [&'static str],
    pub allow: &'static [&'static str],
    pub rust_type: &'static str,
    pub site: Site,
}

/// The bodies of a message and of its reply.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Bodies {
    pub(crate) schema: Generate,
    pub(crate) replies: &'static [ReplyBody],
}

impl Bodies {
    pub const fn of<M: Message>() -> Self {
        Self {
            schema: SchemaGenerator::into_root_schema_for::<M>,
            replies: M::Answer::CHOICES,
        }
    }
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct ReplyBody {
    pub name: &'static str,
    pub urn: &'static str,
    pub(crate) schema: Generate,
}

impl ReplyBody {
    /// The body of a variant in an enum of replies.
    pub const fn only<R: Reply>() -> Self {
        assert!(
            R::BODIES.len() == 1,
            "an enum of replies cannot hold another; list that one's types here instead"
        );
        R::BODIES[0]
    }

    pub(super) const fn of<R: Reply>() -> Self {
        Self {
            name: R::REPLY_NAME,
            urn: R::URN,
            schema: SchemaGenerator::into_root_schema_for::<R>,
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
        self.bodies.replies.first().map(|reply| reply.urn)
    }

    /// Its own session key, or else that of the nearest base that has one.
    pub fn inherited_session_key(&'static self) -> Option<&'static str> {
        self.identities().iter().find_map(|each| each.session_key)
    }

    /// This contract, then each base at any depth, once.
    pub fn identities(&'static self) -> Vec<&'static Contract> {
        with_bases(self, |each| each.urn, Self::direct_bases)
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
