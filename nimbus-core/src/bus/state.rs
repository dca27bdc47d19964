//! Values that handlers share.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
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
///
/// An `Arc<T>` that was given serves too, and so `T` can be a trait object:
///
/// ```
/// use std::sync::Arc;
///
/// trait Gateway: Send + Sync {}
/// struct Fake;
/// impl Gateway for Fake {}
///
/// // For handlers that take a `State<dyn Gateway>`, and for a call of one.
/// let builder = nimbus_core::Bus::builder().state::<Arc<dyn Gateway>>(Arc::new(Fake));
/// let gateway = nimbus_core::State::<dyn Gateway>(Arc::new(Fake));
/// ```
#[derive(Debug, Default)]
pub struct State<T: ?Sized>(pub Arc<T>);

impl<T> State<T> {
    /// Wraps a value, to call a handler directly.
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T: ?Sized> Clone for State<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: ?Sized> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// The `T` of a `State<T>`.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub(crate) name: &'static str,
    /// The types that serve: `T` and `Arc<T>`.
    ids: [TypeId; 2],
}

impl Wanted {
    pub(crate) fn of<T: ?Sized + 'static>() -> Self {
        Self {
            name: type_name::<T>(),
            ids: [TypeId::of::<T>(), TypeId::of::<Arc<T>>()],
        }
    }

    pub(crate) fn how_to_give(self) -> String {
        match self.name {
            name if name.starts_with("dyn ") => format!("`.state::<Arc<{name}>>(Arc::new(..))`"),
            name => format!("`.state(..)` with a `{name}`"),
        }
    }
}

/// Under the id of each `T` an `Arc<T>`, since `Any` gives back only what has a size.
#[derive(Default)]
pub(crate) struct States(HashMap<TypeId, Box<dyn Any + Send + Sync>>);

impl States {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.insert(TypeId::of::<T>(), Box::new(Arc::new(value)));
    }

    pub(crate) fn has(&self, wanted: Wanted) -> bool {
        wanted.ids.iter().any(|id| self.0.contains_key(id))
    }

    pub(crate) fn get<T: ?Sized + 'static>(&self) -> Option<State<T>> {
        let shared = || Some(&**self.exactly::<Arc<T>>()?);
        self.exactly().or_else(shared).cloned().map(State)
    }

    fn exactly<T: ?Sized + 'static>(&self) -> Option<&Arc<T>> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }
}
