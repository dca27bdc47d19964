//! Calling a handler.

pub(crate) mod call;
mod invoke;
mod middleware;

use std::any::TypeId;
use std::collections::HashMap;
use std::ops::Deref;
use std::ptr;

pub(crate) use invoke::run_handler;
pub use middleware::Next;
pub(crate) use middleware::{Callee, Middleware};

use super::ConsumeContext;
use super::state::Wanted;
use crate::registry;
use call::Need;

/// A `#[consumes]` function that the bus can call. It derefs to what the catalog knows of it.
#[derive(Debug)]
pub struct Handler {
    /// What it is registered as.
    pub entry: &'static registry::Handler,
    /// For each argument, what the builder must have been given for it.
    pub states: &'static [Option<call::StateType>],
    /// Gathers its arguments and calls it.
    pub run: fn(ConsumeContext) -> call::Running,
}

inventory::collect!(Handler);

impl Handler {
    /// Each `T` that it takes as a `State<T>`.
    pub(crate) fn states(&self) -> impl Iterator<Item = Wanted> {
        self.needs().filter_map(|need| match need {
            Need::State(wanted) => Some(wanted),
            Need::Transaction(..) => None,
        })
    }

    /// The id and the name of the type of each transaction that it takes.
    pub(crate) fn transactions(&self) -> impl Iterator<Item = (TypeId, &'static str)> {
        self.needs().filter_map(|need| match need {
            Need::Transaction(id, name) => Some((id, name)),
            Need::State(..) => None,
        })
    }

    fn needs(&self) -> impl Iterator<Item = Need> {
        self.states.iter().flatten().map(|need| need())
    }
}

impl Deref for Handler {
    type Target = registry::Handler;

    fn deref(&self) -> &registry::Handler {
        self.entry
    }
}

/// Every handler with its endpoint's name, as [`registry::handlers`] lists them.
pub(crate) fn handlers() -> Vec<(Option<String>, &'static Handler)> {
    let callable: HashMap<_, _> = inventory::iter::<Handler>()
        .map(|handler| (ptr::from_ref(handler.entry), handler))
        .collect();
    // One macro registers both.
    let entries = registry::handlers().into_iter();
    entries
        .map(|(endpoint, entry)| (endpoint, callable[&ptr::from_ref(entry)]))
        .collect()
}
