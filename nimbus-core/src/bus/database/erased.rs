//! An [`Outbox`] without the type of its transactions.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use crate::outbox::{Begun, Capacity, CommitError, Handled, Lent, Loan, Mark, Outbox, Tables};
use crate::{BoxFuture, Result};

/// A [`Lent`] for a handler's argument, and the way to end its transaction.
pub(crate) type Opened = (Box<dyn Any + Send>, Box<dyn Ending>);

pub(crate) trait AnyOutbox: Tables {
    /// The id and the name of [`Outbox::Transaction`].
    fn transaction_type(&self) -> (TypeId, &'static str);

    fn capacity(&self) -> Capacity;

    fn begin(
        self: Arc<Self>,
        mark: &Mark,
        beyond_pool: bool,
    ) -> BoxFuture<'_, Result<Begun<Opened>>>;
}

/// Each method gives `None` if the transaction has not come back.
pub(crate) trait Ending: Send {
    fn commit<'a>(
        self: Box<Self>,
        mark: &'a Mark,
        handled: &'a Handled,
    ) -> BoxFuture<'a, Option<Result<(), CommitError>>>;

    fn rollback(self: Box<Self>) -> BoxFuture<'static, Option<Result<()>>>;
}

impl<O: Outbox> AnyOutbox for O {
    fn transaction_type(&self) -> (TypeId, &'static str) {
        (
            TypeId::of::<O::Transaction>(),
            type_name::<O::Transaction>(),
        )
    }

    fn capacity(&self) -> Capacity {
        Outbox::capacity(self)
    }

    fn begin(
        self: Arc<Self>,
        mark: &Mark,
        beyond_pool: bool,
    ) -> BoxFuture<'_, Result<Begun<Opened>>> {
        Box::pin(async move {
            Ok(match Outbox::begin(&*self, mark, beyond_pool).await? {
                Begun::Fresh(transaction) => {
                    let (lent, loan) = Lent::new(transaction);
                    let opened: Opened = (Box::new(lent), Box::new(OnLoan(self, loan)));
                    Begun::Fresh(opened)
                }
                Begun::Handled(handled) => Begun::Handled(handled),
                Begun::Busy => Begun::Busy,
            })
        })
    }
}

struct OnLoan<O: Outbox>(Arc<O>, Loan<O::Transaction>);

impl<O: Outbox> Ending for OnLoan<O> {
    fn commit<'a>(
        self: Box<Self>,
        mark: &'a Mark,
        handled: &'a Handled,
    ) -> BoxFuture<'a, Option<Result<(), CommitError>>> {
        let Self(outbox, loan) = *self;
        Box::pin(async move { Some(outbox.commit(loan.take_back()?, mark, handled).await) })
    }

    fn rollback(self: Box<Self>) -> BoxFuture<'static, Option<Result<()>>> {
        let Self(outbox, loan) = *self;
        Box::pin(async move { Some(outbox.rollback(loan.take_back()?).await) })
    }
}
