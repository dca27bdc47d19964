//! A transaction on loan to a handler.

use std::fmt;
use std::future::{Ready, ready};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use crate::Result;
use crate::sync::lock;

/// A handler argument: a transaction that the bus has begun, and commits if the handler succeeds.
/// `nimbus_sqlx::Tx` is one.
///
/// It derefs to what the transaction derefs to, and goes back to the bus when it is dropped, which
/// must be before the handler returns.
pub struct Lent<T> {
    /// `None` only while it is dropped.
    transaction: Option<T>,
    home: Arc<Mutex<Option<T>>>,
}

/// The lender's end of a [`Lent`].
pub struct Loan<T>(Arc<Mutex<Option<T>>>);

impl<T> Lent<T> {
    /// Lends a transaction, to call a handler directly.
    ///
    /// ```
    /// use nimbus_core::outbox::Lent;
    ///
    /// let (mut lent, loan) = Lent::new(Box::new(1));
    /// *lent += 1;
    /// drop(lent);
    /// assert_eq!(loan.take_back(), Some(Box::new(2)));
    /// ```
    pub fn new(transaction: T) -> (Self, Loan<T>) {
        let home = Arc::default();
        let loan = Loan(Arc::clone(&home));
        let transaction = Some(transaction);
        (Self { transaction, home }, loan)
    }

    /// Exists for the compiler's message.
    #[doc(hidden)]
    pub fn commit(self) -> Ready<Result<()>>
    where
        T: EndedByItsHandler,
    {
        ready(Ok(()))
    }

    /// Exists for the compiler's message.
    #[doc(hidden)]
    pub fn rollback(self) -> Ready<Result<()>>
    where
        T: EndedByItsHandler,
    {
        self.commit()
    }
}

/// Nothing implements it, and nothing else can name it.
#[diagnostic::on_unimplemented(
    message = "a handler does not end its transaction: the bus does",
    label = "remove this call",
    note = "return `Ok` to commit, together with what the handler sent, and an error to roll back"
)]
pub trait EndedByItsHandler {}

impl<T> Loan<T> {
    /// The transaction, or `None` if its [`Lent`] has not been dropped.
    pub fn take_back(self) -> Option<T> {
        lock(&self.0).take()
    }
}

impl<T: Deref> Deref for Lent<T> {
    type Target = T::Target;

    fn deref(&self) -> &T::Target {
        self.transaction.as_deref().expect("it is not dropped")
    }
}

impl<T: DerefMut> DerefMut for Lent<T> {
    fn deref_mut(&mut self) -> &mut T::Target {
        self.transaction.as_deref_mut().expect("it is not dropped")
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        *lock(&self.home) = self.transaction.take();
    }
}

impl<T> fmt::Debug for Lent<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Lent").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Loan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Loan").finish_non_exhaustive()
    }
}
