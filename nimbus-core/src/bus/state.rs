//! Values that handlers share.

use std::ops::Deref;
use std::sync::Arc;

/// A handler argument: the value of type `T` that was given to
/// [`BusBuilder::state`](crate::BusBuilder::state).
///
/// It derefs to `T`. Its own field is an `Arc<T>`, so `State(db): State<Db>` unwraps it, as a `T`
/// that is a tuple struct needs.
///
/// ```
/// use nimbus_core::State;
///
/// struct Prices { shipping_cents: u64 }
///
/// // A unit test passes one to the handler like this.
/// let prices = State::new(Prices { shipping_cents: 490 });
/// assert_eq!(prices.shipping_cents, 490);
/// ```
#[derive(Debug, Default)]
pub struct State<T>(pub Arc<T>);

impl<T> State<T> {
    /// Wraps a value, to call a handler directly.
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Clone for State<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
