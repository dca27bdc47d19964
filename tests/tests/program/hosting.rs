use std::net::TcpListener;

use nimbus_core::{Bus, Error};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::log::Log;

use crate::{CallCustomer, Erp, PostInvoice};

#[tokio::test]
async fn the_bus_hosts_what_the_program_lists_and_says_so() {
    let (log, _listening) = Log::listen();
    let bus = Bus::builder().start().await.unwrap();
    bus.send(CallCustomer).await.unwrap();
    let refused = bus.send(PostInvoice).await;
    assert!(
        matches!(refused, Err(Error::NoConsumer { .. })),
        "{refused:?}"
    );
    assert_eq!(
        log.lines_with("hosted="),
        [r#"INFO message=the bus is starting hosted=["crm"] linked_but_not_hosted=["erp"]"#]
    );
}

#[tokio::test]
async fn the_builder_may_name_another_endpoint_only_in_memory() {
    let (_log, _listening) = Log::listen();
    let bus = Bus::builder().host::<Erp>().start().await.unwrap();
    bus.send(PostInvoice).await.unwrap();
    assert!(bus.send(CallCustomer).await.is_err());

    let broker = TcpListener::bind("127.0.0.1:0").unwrap();
    let transport = RabbitMq::new(format!("amqp://{}", broker.local_addr().unwrap()));
    let builder = Bus::builder().transport(transport).host::<Erp>();
    let error = builder.start().await.unwrap_err().to_string();
    assert!(
        error.contains("`erp`, which this program's `hosts!` does not list"),
        "{error}"
    );
}
