//! The compiler's gate.
//!
//! Each consumer adds an `impl HasExactlyOneConsumer<ItsOwnMarker> for TheMessage`, and a check
//! leaves that marker to inference. One impl compiles. With none the bound fails, in our words.
//! With two the inference fails and the compiler marks both, under a headline that cannot be
//! reworded: the names below and the comment on the bound, which it prints, carry the sentence.

/// Where the compiler counts a message's consumers.
#[derive(Clone, Copy, Debug)]
pub enum Counted {
    /// Nowhere: it is an event.
    Never,
    /// At each handler, since the one consumer may be in a crate that is compiled later.
    ByHandlers,
    /// Beside the command, in the crate with this id, and at each handler in any other.
    InCrate(u64),
}

impl Counted {
    /// For a command whose consumer must be in its own crate, unless that is built as a test.
    pub const fn beside_the_command(crate_id: u64, is_test: bool) -> Self {
        if is_test {
            Self::ByHandlers
        } else {
            Self::InCrate(crate_id)
        }
    }

    /// Whether a handler in this crate counts them. Counting twice would report twice.
    pub const fn by_a_handler_in(self, crate_id: u64) -> bool {
        match self {
            Self::Never => false,
            Self::ByHandlers => true,
            Self::InCrate(declared_in) => declared_in != crate_id,
        }
    }
}

/// Implemented for a message once per consumer.
pub trait HasExactlyOneConsumer<Consumer> {}

/// Holds for a message with one consumer, and for any that is not counted here.
#[diagnostic::on_unimplemented(
    message = "the command `{Self}` has no consumer",
    label = "every `{Self}` that is sent would be lost",
    note = "add its handler to this crate: `#[consumes({Self})] async fn handle(command: {Self}) {{}}`",
    note = "if another crate handles it, declare the command in a library, without `local`",
    note = "if a service written elsewhere handles it, a binary can say so: `#[endpoint(external, consumes({Self}))]`"
)]
pub trait IsConsumedOnce<const COUNT: bool, Consumer> {}

#[diagnostic::do_not_recommend]
impl<M> IsConsumedOnce<false, ()> for M {}

#[diagnostic::do_not_recommend]
impl<M: HasExactlyOneConsumer<C>, C> IsConsumedOnce<true, C> for M {}

/// Compiles only if the message may have the consumers that it has.
pub const fn a_command_must_have_exactly_one_consumer<M, const COUNT: bool, ButThisOneHasSeveral>()
where
    M: IsConsumedOnce<COUNT, ButThisOneHasSeveral>, // None loses it. Two run it twice: keep one, or use #[event].
{
}
