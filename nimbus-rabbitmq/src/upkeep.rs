//! Notices what was deleted or added on the broker behind a running service's back.
//!
//! RabbitMQ tells a consumer when its queue is deleted, but not when an exchange or a binding
//! that feeds the queue is.

use std::sync::Arc;

use nimbus_core::transport::TransportError;

use crate::admin::Admin;
use crate::connection::Connection;
use crate::failure::{ACCESS_REFUSED, Failure};
use crate::link::{Link, Shared};
use crate::provision::Occasion;

/// The key of its reports among the reasons for bad health. No queue has that name.
pub(crate) const TOPOLOGY: &str = "";
/// Of so many checks, one binds everything again and asks the management API. That is the only
/// way to mend a binding whose exchange somebody has deleted and another has declared again.
const THOROUGH: u32 = 12;

/// Runs until it is dropped with the link.
pub(crate) async fn keep_up(shared: &Shared, link: &Link) -> std::convert::Infallible {
    let mut glancing = (!shared.topology.queues.is_empty()).then(|| Admin::new(&link.consuming));
    let mut checks = 0_u32;
    loop {
        tokio::time::sleep(shared.settings.check_every).await;
        checks = checks.wrapping_add(1);
        let mut broken = shared.has_trouble(TOPOLOGY);
        if let Some(admin) = glancing.as_mut().filter(|_| !broken) {
            match missing_exchange(shared, admin).await {
                Ok(Some(name)) => {
                    let why = format!(
                        "the exchange `{name}` was deleted, so messages for this service are lost"
                    );
                    tracing::error!("{why} until it is declared again");
                    shared.set_trouble(TOPOLOGY, Some(why));
                    broken = true;
                }
                // RabbitMQ 4.2.6 and 4.3.0 ask for `configure` even to look.
                Err(failure) if failure.is(ACCESS_REFUSED) => glancing = None,
                _ => {}
            }
        }
        let is_due = checks.is_multiple_of(THOROUGH) && !shared.topology.queues.is_empty();
        if broken
            || is_due
            || shared.standing().second_consumer.is_some() && checks.is_multiple_of(3)
        {
            let trouble = mend(shared, broken)
                .await
                .err()
                .map(|error| error.to_string());
            trouble.iter().for_each(|why| tracing::warn!("{why}"));
            shared.set_trouble(TOPOLOGY, trouble);
        }
    }
}

async fn missing_exchange<'a>(
    shared: &'a Shared,
    admin: &mut Admin,
) -> Result<Option<&'a str>, Failure> {
    for queue in &shared.topology.queues {
        for name in queue.subscriptions.iter().chain([&queue.name]) {
            if !admin.has_exchange(name).await? {
                return Ok(Some(name));
            }
        }
    }
    Ok(None)
}

/// On a connection of its own, since each refusal uses up a channel.
async fn mend(shared: &Shared, broken: bool) -> Result<(), TransportError> {
    let connection = Arc::new(Connection::open(&shared.settings, "upkeep").await?);
    let mut outcome = Ok(());
    if !broken || shared.settings.verify_only {
        outcome = shared.declare_on(&connection, Occasion::Upkeep).await;
    }
    if (broken || outcome.is_err()) && !shared.settings.verify_only {
        outcome = shared.declare_on(&connection, Occasion::Recovery).await;
    }
    connection.close().await;
    outcome
}
