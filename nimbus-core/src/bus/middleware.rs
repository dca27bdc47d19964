//! Code that runs around every handler.

use std::fmt;
use std::sync::Arc;

use super::ConsumeContext;
use crate::{BoxFuture, Result};

pub(crate) type Middleware =
    Arc<dyn Fn(ConsumeContext, Next) -> BoxFuture<'static, Result<()>> + Send + Sync>;

/// The rest of the middleware, and then the handler.
/// See [`BusBuilder::middleware`](crate::BusBuilder::middleware).
#[must_use = "the handler runs only through `next.run().await`"]
pub struct Next {
    context: ConsumeContext,
    position: usize,
}

impl Next {
    pub(crate) fn first(context: ConsumeContext) -> Self {
        Self {
            context,
            position: 0,
        }
    }

    /// Runs them, and gives the handler's error as it was returned.
    pub async fn run(self) -> Result<()> {
        let Self { context, position } = self;
        match context.shared().middleware.get(position) {
            Some(middleware) => {
                let next = Self {
                    context: context.clone(),
                    position: position + 1,
                };
                middleware(context.clone(), next).await
            }
            None => context.call_handler().await,
        }
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Next").finish_non_exhaustive()
    }
}
