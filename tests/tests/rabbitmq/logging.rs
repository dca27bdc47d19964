//! What a program's log shows of the AMQP client.

use std::process::Command;

use nimbus_core::transport::Transport;
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::log::Log;

use crate::support::*;

const BROKER: &str = "NIMBUS_LOGGING_TEST_BROKER";

/// A subscriber is the whole process's, so the test runs itself in another.
#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_first_start_a_refused_claim_and_a_shutdown_log_no_error() {
    let Ok(url) = std::env::var(BROKER) else {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["logging::", "--ignored"])
            .env(BROKER, vhost().url())
            .output()
            .unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(printed.contains("1 passed"), "{printed}");
        return;
    };
    let log = Log::of_all_errors();
    let transport = || RabbitMq::new(&url).timeout(PATIENCE);
    for _ in 0..20 {
        let service = Service::start(transport(), &billing()).await;
        let _inbox = service.receive("billing", 1).await;
        service.send(&charge(), "unacknowledged").await.unwrap();
        Service::refusal(transport(), &catalog(&[("risk", charge())])).await;
        service.transport.close().await;
    }
    tracing::error!("the program's own");
    assert_eq!(log.lines_with(""), ["ERROR message=the program's own"]);
}
