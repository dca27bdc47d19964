//! One AMQP connection, with Service Bus's tokens and request nodes.

mod connection;
mod errors;
mod requests;

pub(crate) use connection::{Connection, Link};
pub(crate) use requests::Requests;

/// A task that ends when this is dropped.
pub(crate) struct Task(tokio::task::JoinHandle<()>);

impl Task {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
