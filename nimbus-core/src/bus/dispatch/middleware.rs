//! Code that runs around every handler.

use std::fmt;
use std::sync::Arc;

use super::Handler;
use crate::bus::{ConsumeContext, Retry};
use crate::{BoxFuture, Result};

pub(crate) type Middleware =
    Arc<dyn Fn(ConsumeContext, Next) -> BoxFuture<'static, Result<()>> + Send + Sync>;

/// A handler as one endpoint calls it.
pub(crate) struct Callee {
    pub(crate) handler: &'static Handler,
    /// Its function, with its module path.
    pub(crate) name: Arc<str>,
    pub(crate) retry: Retry,
    pub(crate) takes_transaction: bool,
    pub(crate) middleware: Vec<Middleware>,
    #[cfg(feature = "metrics")]
    pub(crate) meter: crate::bus::meters::HandlerMeter,
}

/// The rest of the middleware, and then the handler.
/// See [`BusBuilder::middleware`](crate::BusBuilder::middleware).
#[must_use = "the handler runs only through `next.run().await`"]
pub struct Next {
    context: ConsumeContext,
    callee: Arc<Callee>,
    position: usize,
}

impl Next {
    pub(super) fn first(context: ConsumeContext, callee: Arc<Callee>) -> Self {
        Self {
            context,
            callee,
            position: 0,
        }
    }

    /// Runs them, and gives the handler's error as it was returned.
    pub async fn run(self) -> Result<()> {
        let Self {
            context,
            callee,
            position,
        } = self;
        match callee.middleware.get(position) {
            Some(middleware) => {
                let next = Self {
                    context: context.clone(),
                    callee: Arc::clone(&callee),
                    position: position + 1,
                };
                middleware(context, next).await
            }
            None => {
                let mut ending = callee.takes_transaction.then(|| Ending(&context, false));
                let result = (callee.handler.run)(context.clone()).await;
                if let Some(Ending(_, has_succeeded)) = &mut ending {
                    *has_succeeded = result.is_ok();
                }
                result.map_err(|error| context.fail(error))
            }
        }
    }
}

/// Tells a transaction whether its handler has succeeded, also where middleware cuts that short.
struct Ending<'a>(&'a ConsumeContext, bool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.end_in_transaction(self.1);
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Next").finish_non_exhaustive()
    }
}
