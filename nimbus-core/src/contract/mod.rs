//! What the attributes say about a type.

mod bases;
mod description;
mod fault;
pub(crate) mod gate;
mod kind;
mod site;

use serde::{Serialize, de::DeserializeOwned};

pub use bases::with_bases;
pub(crate) use description::Generate;
pub use description::{Bodies, Contract, ReplyBody};
pub use kind::Kind;
pub use site::{Location, Site};

/// A type marked [`#[command]`](crate::command) or [`#[event]`](crate::event).
///
/// Only those attributes implement this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a message",
    label = "neither a command nor an event",
    note = "mark its struct `#[command]` if it asks for work, or `#[event]` if it says that something happened"
)]
pub trait Message: Serialize + DeserializeOwned + schemars::JsonSchema + Send + 'static {
    /// `Self`. Going through it keeps the compiler quiet about a type that is no message, once
    /// it has said so.
    #[doc(hidden)]
    type Itself: Message;

    /// The reply, or `()`.
    #[doc(hidden)]
    type Answer: MaybeReply;

    #[doc(hidden)]
    const COUNTED: gate::Counted;

    #[doc(hidden)]
    fn contract() -> &'static Contract;
}

/// A type marked [`#[command]`](crate::command): it asks for work and has exactly one consumer.
///
/// Only that attribute implements this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a command",
    label = "only a command can be sent",
    note = "an event goes out with `publish`; if `{Self}` asks one consumer for work, mark it `#[command]`"
)]
pub trait Command: Message {}

/// A type marked [`#[event]`](crate::event): it says that something happened, to any number of
/// consumers.
///
/// Only that attribute implements this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "only an event can be published",
    note = "a command goes out with `send`; if `{Self}` says that something happened, mark it `#[event]`"
)]
pub trait Event: Message {}

/// A command with `reply = ...`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a command with a reply",
    label = "nothing would answer this",
    note = "declare it with `#[command(reply = Receipt)]`, or use `send` if no answer is needed"
)]
pub trait Request: Command {
    /// What its handler returns.
    type Reply: Reply;
}

#[diagnostic::do_not_recommend]
impl<C: Command<Answer: Reply>> Request for C {
    type Reply = C::Answer;
}

/// A type that can answer a request: a [`#[payload]`](crate::payload) that is not generic, or an
/// [`#[event]`](crate::event), or a `#[payload(replies)]` enum of those.
///
/// Only those attributes implement this trait.
pub trait Reply: Serialize + DeserializeOwned + schemars::JsonSchema + Send + 'static {
    #[doc(hidden)]
    const REPLY_NAME: &'static str;

    #[doc(hidden)]
    const URN: &'static str;

    /// What it can be on the wire: itself, or each type in an enum of replies.
    #[doc(hidden)]
    const BODIES: &'static [ReplyBody] = &[ReplyBody::of::<Self>()];

    /// Answers with the one of those that it is.
    #[doc(hidden)]
    fn give<To: Responder>(&self, to: &To) -> Result<(), To::Error> {
        to.answer_with(self)
    }

    /// Reads the one of those that has this URN, if any has.
    #[doc(hidden)]
    fn take<From: Received>(urn: &str, from: &From) -> Option<Result<Self, From::Error>> {
        urn.eq_ignore_ascii_case(Self::URN).then(|| from.read())
    }
}

/// What a handler gives back: a [`Reply`], or `()`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a reply",
    label = "a reply needs a name and a schema on the wire",
    note = "reply with a `#[payload]` that is not generic, or with an `#[event]`; put any other value in a field of one"
)]
pub trait MaybeReply: Send + 'static {
    /// How the catalog describes it.
    const CHOICES: &'static [ReplyBody];

    /// Sends it to whoever asked.
    fn deliver<To: Responder>(&self, to: &To) -> Result<(), To::Error>;
}

#[diagnostic::do_not_recommend]
impl MaybeReply for () {
    const CHOICES: &'static [ReplyBody] = &[];

    fn deliver<To: Responder>(&self, _: &To) -> Result<(), To::Error> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<R: Reply> MaybeReply for R {
    const CHOICES: &'static [ReplyBody] = R::BODIES;

    fn deliver<To: Responder>(&self, to: &To) -> Result<(), To::Error> {
        self.give(to)
    }
}

/// What carries a reply to whoever asked.
pub trait Responder {
    /// Why it could not.
    type Error;

    /// Sends the reply.
    fn answer_with<R: Reply>(&self, reply: &R) -> Result<(), Self::Error>;
}

/// A reply as it arrived.
pub trait Received {
    /// Why it could not be read.
    type Error;

    /// Reads its body.
    fn read<R: Reply>(&self) -> Result<R, Self::Error>;
}

/// A type marked [`#[endpoint]`](crate::endpoint): one logical service with one queue.
///
/// Only that attribute implements this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an endpoint",
    note = "declare one with `#[endpoint] pub struct Billing;`"
)]
pub trait Endpoint: 'static {
    /// The endpoint's name, which is also its queue's.
    const NAME: &'static str;
}

/// An endpoint that is not `external`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an endpoint that can have handlers",
    label = "not marked `#[endpoint]`, or marked `external`",
    note = "an `external` endpoint stands for a service that is written elsewhere; declare this one with `#[endpoint] pub struct Billing;`"
)]
pub trait Hostable {
    /// The endpoint's name.
    const ENDPOINT: &'static str;
}
