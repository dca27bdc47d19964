//! What a transport may ask about messages that have left its queues.

use crate::BoxFuture;

/// The bus's store, as far as the move of a command needs it: an empty queue does not show that an
/// endpoint has finished, since messages also wait in the store.
pub trait StoreProbe: Send + Sync + 'static {
    /// Resolves once no message of these types that the endpoint has by now is unfinished, or
    /// blocks its session.
    fn finished<'a>(&'a self, endpoint: &'a str, urns: &'a [String]) -> BoxFuture<'a, ()>;
}
