//! Every fault in turn. With `NIMBUS_DRILL=full`, each test has 20 faults and 100,000 commands.

use nimbus_tests::drill::is_full_size;
use nimbus_tests::service_bus::Double;

use super::broker::Broker;
use super::faults::Fault::{self, *};
use super::faults::{self, Handlers};
use crate::broker_faults::own_node;

const FAULTS: [Fault; 10] = [
    Kill,
    Kill,
    Freeze,
    HalfClose,
    Deploy,
    CutConsumers,
    CutSender,
    RestartBroker,
    KillBroker,
    CrashStore,
];

async fn run(handlers: Handlers, faults: Vec<Fault>) {
    let node = own_node().await;
    let broker = Broker::rabbit(std::slice::from_ref(*node));
    faults::run(broker, handlers, faults).await;
}

/// A small run has only `some`.
fn for_transactions(some: &[Fault]) -> Vec<Fault> {
    if !is_full_size() {
        return some.to_vec();
    }
    let own = [KillAtCommit, KillAtCommit, CutAtCommit, Doze, CrashDatabase];
    [&FAULTS[..], &own, &own].concat()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn every_confirmed_keyed_command_is_handled_in_order_whatever_fails() {
    let repeats = if is_full_size() { 2 } else { 1 };
    run(Handlers::Plain, FAULTS.repeat(repeats)).await;
}

/// Its full size is 10 faults and 50,000 commands.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Node.js and PostgreSQL"]
async fn keys_keep_their_order_on_the_double_of_service_bus() {
    let some = [Kill, Freeze, Deploy, CutConsumers, CutSender, RestartBroker];
    let faults = if is_full_size() { &FAULTS[..] } else { &some };
    let broker = Broker::ServiceBus(Double::start());
    faults::run(broker, Handlers::Plain, faults.to_vec()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn each_command_takes_effect_once_with_the_store_in_the_same_database() {
    let some = [KillAtCommit, Freeze, RestartBroker, CrashDatabase];
    run(Handlers::BesideStore, for_transactions(&some)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn each_command_takes_effect_once_with_the_store_in_another_database() {
    let some = [KillAtCommit, CutAtCommit, Doze, CrashDatabase, CrashStore];
    run(Handlers::ApartFromStore, for_transactions(&some)).await;
}
