//! What metrics, health and traces say of the outbox. Tokio's clock runs, as sqlx needs.

use std::time::Duration;

use nimbus_core::{Bus, ConsumeContext, OpenTelemetry, Result, command, consumes, endpoint};
use nimbus_sqlx::{Outbox, Transactional, Tx};
use sqlx::{Sqlite, SqlitePool};
use tracing::Instrument;

use crate::metrics::{recorder, value};
use crate::support::*;
use crate::system::*;
use crate::traces::{TRACE, error_type, export, named, request, the};

#[command(namespace = "Test")]
struct BookStep;

#[endpoint]
struct Ledger;

#[consumes(BookStep, endpoint = Ledger, produces(RelayStep))]
async fn book(_: Tx<Sqlite>, ctx: ConsumeContext) -> Result<()> {
    Ok(ctx.send(RelayStep { number: 2 }).await?)
}

async fn start() -> (Bus, SqlitePool) {
    let pool = sqlx::pool::PoolOptions::new().max_connections(1);
    let pool = pool.connect("sqlite::memory:").await.unwrap();
    let builder = Script::succeeding().builder().host::<Ledger>();
    let builder = builder.outbox(Outbox::open(pool.clone()).await.unwrap());
    let bus = builder.trace_propagator(OpenTelemetry).start().await;
    (bus.unwrap(), pool)
}

async fn until(holds: impl Fn() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(seconds(120), waiting).await.unwrap();
}

#[tokio::test]
async fn an_entry_that_cannot_leave_lags_and_is_reported_until_it_is_gone() {
    let (recorder, scraper) = recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let lag = || value(&scraper.render(), "nimbus_outbox_lag_seconds");
    let (bus, pool) = start().await;
    assert_eq!(lag(), 0.0);

    let mut tx = pool.begin().await.unwrap();
    bus.within(&mut tx).send(ReachNobody).await.unwrap();
    let an_hour_ago = sqlx::query("UPDATE nimbus_outbox SET added_at = added_at - 3600000");
    an_hour_ago.execute(&mut *tx).await.unwrap();
    tx.commit().await.unwrap();
    let is_reported = || (bus.health_report().to_string()).contains("outbox cannot be sent");
    until(is_reported).await;
    assert!((3600.0..3900.0).contains(&lag()), "{}", lag());
    // The deployment that brings its consumer must be able to go ahead.
    let report = bus.health_report();
    assert!(report.is_ready && report.waits.len() == 1, "{report}");

    let outbox = Outbox::open(pool).await.unwrap();
    assert!(outbox.discard(1).await.unwrap());
    until(|| lag() == 0.0 && bus.health_report().waits.is_empty()).await;
}

#[tokio::test]
async fn a_trace_and_its_state_cross_the_outbox_and_a_handlers_transaction() {
    let (exporter, _guard) = export();
    let (bus, pool) = start().await;
    let mut tx = pool.begin().await.unwrap();
    let sent = bus
        .within(&mut tx)
        .send(BookStep)
        .instrument(request())
        .await;
    sent.unwrap();
    tx.commit().await.unwrap();
    bus.idle().await;
    // SQLite's thread may be the last to let go of a span.
    until(|| ["request", "process ledger"].map(|it| named(&exporter, it).len()) == [1, 1]).await;

    let mut parent = the(&exporter, "request");
    for (send, process) in [
        ("send Test:BookStep", "process ledger"),
        ("send Test:RelayStep", "process relay"),
    ] {
        let mut sends = named(&exporter, send);
        sends.sort_by_key(|span| span.start_time);
        let [stored, sent] = sends.try_into().expect(send);
        let processed = the(&exporter, process);
        assert_eq!(stored.parent_span_id, parent.span_context.span_id());
        for span in [&stored, &sent, &processed] {
            assert_eq!(span.span_context.trace_id().to_string(), TRACE);
            assert_eq!(span.span_context.trace_state().header(), "acme=7,other=x");
            assert_eq!(error_type(span), None, "{}", span.name);
        }
        for child in [&sent, &processed] {
            assert_eq!(child.parent_span_id, stored.span_context.span_id());
        }
        parent = processed;
    }
}

#[tokio::test]
async fn each_try_of_the_relay_has_a_span_with_its_error() {
    let (exporter, _guard) = export();
    let (bus, pool) = start().await;
    let mut tx = pool.begin().await.unwrap();
    bus.within(&mut tx).send(ReachNobody).await.unwrap();
    tx.commit().await.unwrap();
    let failures = || {
        let spans = named(&exporter, "send Test:ReachNobody");
        Vec::from_iter(spans.iter().filter_map(error_type))
    };
    until(|| failures().len() >= 2).await;
    assert_eq!(failures()[..2], ["no_consumer"; 2]);
}
