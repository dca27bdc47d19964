//! The compiler's gate.
//!
//! Each consumer adds impls to its message, for a marker type of its own, and a check leaves that
//! marker to inference.
//!
//! - A handler looks for a consumer that comes before it, and refuses to be the second.
//! - Only a consumer that finds none implements [`HasExactlyOneConsumer`]. So the check for a
//!   command with no consumer is not also an error, in the compiler's words, where it has two.

use std::marker::PhantomData;
use std::ops::Deref;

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

    /// Whether there may be only one.
    pub const fn at_all(self) -> bool {
        !matches!(self, Self::Never)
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

/// Orders the places of consumers. A place is a list of bits, spelled with types that need no
/// import: `*const T` and `*mut T` for its crate, then `(T,)` and `[T; 1]` for where it is in that.
/// Any other crate that the compiler can see is an earlier one.
pub trait Follows<Earlier> {}

impl<A, B> Follows<*const B> for *mut A {}
impl<A, B> Follows<*mut B> for *const A {}
impl<A: Follows<B>, B> Follows<*const B> for *const A {}
impl<A: Follows<B>, B> Follows<*mut B> for *mut A {}
impl<A, B> Follows<(B,)> for [A; 1] {}
impl<A: Follows<B>, B> Follows<(B,)> for (A,) {}
impl<A: Follows<B>, B> Follows<[B; 1]> for [A; 1] {}

/// Implemented for a message by each consumer, for every later place.
pub trait IsConsumedBefore<Consumer, Place> {}

/// `.earlier()` on this is [`Preceded`]'s where that applies, and otherwise `First`'s.
#[derive(Debug)]
pub struct Search<M, Place, const COUNT: bool>(PhantomData<(M, Place)>);

impl<M, Place, const COUNT: bool> Search<M, Place, COUNT> {
    /// Its only value.
    pub const NEW: Self = Self(PhantomData);
}

/// A search that finds this consumer.
pub trait Preceded<Consumer>: Sized {
    /// Names it.
    fn earlier(self) -> PhantomData<Consumer> {
        PhantomData
    }
}

impl<M: IsConsumedBefore<C, Place>, C, Place> Preceded<C> for Search<M, Place, true> {}

/// What a search finds where no consumer comes before. Unlike a marker, it has a size.
#[derive(Debug)]
pub struct First(pub u8);

impl First {
    /// Names itself.
    pub fn earlier(&self) -> PhantomData<Self> {
        PhantomData
    }
}

impl<M, Place, const COUNT: bool> Deref for Search<M, Place, COUNT> {
    type Target = First;

    fn deref(&self) -> &First {
        &First(0)
    }
}

/// Whether a search finds `First`.
pub const fn is_first<Found>(_: fn() -> PhantomData<Found>) -> bool {
    size_of::<Found>() > 0
}

/// Holds where a search finds `First`.
#[diagnostic::on_unimplemented(
    message = "the command `{Self}` has two consumers, and needs exactly one",
    label = "each `{Self}` would be carried out twice: here, and by `{Other}`",
    note = "keep one consumer, and let it publish an `#[event]` for the others",
    note = "if the command is moving to another endpoint, mark the old handler `draining`"
)]
pub trait HasNoOtherConsumer<Other> {}

#[diagnostic::do_not_recommend]
impl<M> HasNoOtherConsumer<First> for M {}

// Given one impl, the compiler would expect `First`, and say "mismatched types".
#[diagnostic::do_not_recommend]
impl<M> HasNoOtherConsumer<()> for M {}

/// Compiles only if the search finds no consumer.
pub const fn only_consumer<M: HasNoOtherConsumer<Other>, Other>(_: fn() -> PhantomData<Other>) {}

/// Makes an impl depend on a constant.
pub trait Provided<const CONDITION: bool> {}

impl<T> Provided<true> for T {}

/// Implemented for a message by its first consumer.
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

/// Compiles only if the message may have the consumers that it has. Two are left to this check
/// only where neither comes first, as when one macro writes both. The headline cannot be reworded
/// then: the names, and the comment on the bound, which the compiler prints, carry the sentence.
pub const fn a_command_must_have_exactly_one_consumer<M, const COUNT: bool, ButThisOneHasSeveral>()
where
    M: IsConsumedOnce<COUNT, ButThisOneHasSeveral>, // None loses it. Two run it twice: keep one, or use #[event].
{
}
