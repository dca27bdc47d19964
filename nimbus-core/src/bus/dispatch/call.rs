//! How the bus calls a handler: where its arguments come from, and where its result goes.

use std::any::{TypeId, type_name};

use crate::bus::HandlerError;
use crate::bus::state::Wanted;
use crate::contract::{MaybeReply, Responder};
use crate::outbox::Lent;
use crate::{BoxError, BoxFuture, ConsumeContext, Message, Reply, State};

/// A handler at work.
pub(crate) type Running = BoxFuture<'static, Result<(), HandlerError>>;

/// What the builder must have been given for an argument.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// The `T` of a `State<T>`.
    State(Wanted),
    /// An outbox with transactions of the type that has this id and name.
    Transaction(TypeId, &'static str),
}

pub(crate) type StateType = fn() -> Need;

type Check = fn(&ConsumeContext) -> Result<(), HandlerError>;

/// One call, while its arguments are gathered.
#[derive(Debug)]
pub struct Call<'a> {
    context: &'a ConsumeContext,
    has_read_body: bool,
}

/// Stands for the message of a handler that consumes several, and so takes none as an argument.
#[derive(Debug)]
pub enum SeveralMessages {}

/// What a handler of `M` can take.
#[diagnostic::on_unimplemented(
    message = "this handler cannot take a `{Self}`",
    label = "not its message, `ConsumeContext`, `State<T>` or `Tx<DB>`",
    note = "this handler consumes `{M}`. To send, publish or request, take a `ConsumeContext`, which stands in for the `Bus`",
    note = "give any other value to `.state(..)` on the bus's builder, and take it as `State<T>`; `T` is `Send + Sync`",
    note = "for a transaction, take a `nimbus_sqlx::Tx<DB>` by value"
)]
pub trait Argument<M>: Sized {
    /// What the bus must have been given for it.
    const STATE: Option<StateType> = None;

    /// Its value for this call.
    fn take(call: &mut Call<'_>) -> Result<Self, HandlerError>;
}

#[diagnostic::do_not_recommend]
impl<M: Message> Argument<M> for M {
    fn take(call: &mut Call<'_>) -> Result<Self, HandlerError> {
        call.has_read_body = true;
        call.context
            .envelope()
            .message()
            .map_err(HandlerError::Unreadable)
    }
}

#[diagnostic::do_not_recommend]
impl<M> Argument<M> for ConsumeContext {
    fn take(call: &mut Call<'_>) -> Result<Self, HandlerError> {
        Ok(call.context.clone())
    }
}

#[diagnostic::do_not_recommend]
impl<M, T: ?Sized + Send + Sync + 'static> Argument<M> for State<T> {
    const STATE: Option<StateType> = Some(|| Need::State(Wanted::of::<T>()));

    fn take(call: &mut Call<'_>) -> Result<Self, HandlerError> {
        call.context.state()
    }
}

#[diagnostic::do_not_recommend]
impl<M, T: Send + 'static> Argument<M> for Lent<T> {
    const STATE: Option<StateType> =
        Some(|| Need::Transaction(TypeId::of::<T>(), type_name::<T>()));

    fn take(call: &mut Call<'_>) -> Result<Self, HandlerError> {
        call.context.transaction()
    }
}

/// What a handler can return, if its message is answered with an `A`.
#[diagnostic::on_unimplemented(
    message = "this handler must return `{A}` or `Result<{A}, E>`",
    label = "it returns `{Self}`",
    note = "a handler returns what `reply = ...` names on its command, and otherwise `()`",
    note = "`E` is any error that is `Send + Sync`, such as `nimbus_core::BoxError` or `anyhow::Error`"
)]
pub trait Returnable<A> {
    /// The answer, or the failure.
    fn into_answer(self) -> Result<A, HandlerError>;
}

// One blanket impl, or the compiler would offer the nearest one, with "expected" and "found" swapped.
#[diagnostic::do_not_recommend]
impl<Returned, A: AnswerIn<Returned>> Returnable<A> for Returned {
    fn into_answer(self) -> Result<A, HandlerError> {
        A::take_from(self)
    }
}

/// [`Returnable`], seen from the answer. It asks nothing of the answer's type, or a wrong
/// `reply = ...` would be reported at the handler too.
pub trait AnswerIn<Returned>: Sized {
    /// The answer, or the failure.
    fn take_from(returned: Returned) -> Result<Self, HandlerError>;
}

impl<A> AnswerIn<A> for A {
    fn take_from(returned: A) -> Result<A, HandlerError> {
        Ok(returned)
    }
}

impl<A, E: Into<BoxError>> AnswerIn<Result<A, E>> for A {
    fn take_from(returned: Result<A, E>) -> Result<A, HandlerError> {
        returned.map_err(|error| HandlerError::Failed {
            error: error.into(),
            type_name: type_name::<E>(),
        })
    }
}

impl Responder for ConsumeContext {
    type Error = HandlerError;

    fn answer_with<R: Reply>(&self, reply: &R) -> Result<(), HandlerError> {
        self.respond(reply)
    }
}

/// Holds where two messages can share a handler.
#[diagnostic::on_unimplemented(
    message = "one handler cannot answer one message with `{A}` and another with `{Self}`",
    label = "its reply differs from that of the first message",
    note = "give this message a handler of its own"
)]
pub trait SameAnswer<A> {}

#[diagnostic::do_not_recommend]
impl<A> SameAnswer<A> for A {}

/// Checks the body against a further message of a handler whose first is `First`.
pub fn check_another<First: Message, M: Message<Answer = A>, A: SameAnswer<First::Answer>>(
    context: &ConsumeContext,
) -> Result<(), HandlerError> {
    check_body::<M>(context)
}

/// Fails if the message claims to be an `M` and its body is not one.
fn check_body<M: Message>(context: &ConsumeContext) -> Result<(), HandlerError> {
    if context.is::<M>() {
        context
            .envelope()
            .message::<M>()
            .map_err(HandlerError::Unreadable)?;
    }
    Ok(())
}

/// Calls a handler of `M` and of `others`. `start` gathers its arguments, and none of its code
/// runs unless the body reads as each of those messages that it claims to be.
pub fn run<M: Message, Handler, Returned>(
    context: ConsumeContext,
    others: &'static [Check],
    start: fn(&mut Call<'_>) -> Result<Handler, HandlerError>,
) -> Running
where
    Handler: Future<Output = Returned> + 'static,
    Handler: Send, // A handler may move to another thread at each `await`.
    Returned: Returnable<M::Answer>,
{
    Box::pin(async move {
        let mut call = Call {
            context: &context,
            has_read_body: false,
        };
        let handler = start(&mut call)?;
        if !call.has_read_body {
            check_body::<M>(&context)?;
        }
        others.iter().try_for_each(|check| check(&context))?;
        handler.await.into_answer()?.deliver(&context)
    })
}
