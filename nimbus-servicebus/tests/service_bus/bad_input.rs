use nimbus_core::catalog::MessageEntry;
use nimbus_core::transport::{Destination, Outgoing, Transport, TransportError};

use crate::support::*;

#[tokio::test]
#[ignore = "needs Node.js"]
async fn wrong_settings_are_explained_at_once_and_touch_nothing() {
    let (double, billing) = (Double::start(), catalog(&[("billing", &charge())]));
    let good = double.connection_string();
    let bare = format!("sb://localhost:{};UseDevelopmentEmulator=true", double.port);
    for (transport, cause) in [
        (
            at(&good.replace(KEY, &KEY.replace('+', "-"))),
            "refused the credential",
        ),
        (at(&good.replace("Root", "Other")), "refused the credential"),
        (
            at(&good.replace("/;", "/")),
            "connection string is not valid",
        ),
        (at(&format!("{good};EntityPath=billing")), "one entity"),
        (at(&bare), "no `SharedAccessKey`"),
        (
            at(&good).management("localhost"),
            "URL of the management API",
        ),
        (at(&good).ca_certificate("no PEM"), "no certificate"),
        (
            at(&good).lock_duration(Default::default()),
            "from 5 seconds",
        ),
        (at(&double.limited_connection_string()), "`.verify_only()`"),
    ] {
        assert_mentions(&format!("{transport:?}"), &["ServiceBus"]);
        assert_mentions(&Service::refusal(transport, &billing).await, &[cause]);
    }
    double.set(json!({"tier": "Basic"}));
    let refusal = Service::refusal(at(&good), &billing).await;
    assert_mentions(&refusal, &["Basic tier", "Standard or Premium"]);
    assert_eq!(writes(&double), 0);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_name_that_azure_cannot_have_is_named_and_any_other_works() {
    let double = Double::start();
    let (long, mut shouted) = ("e".repeat(255), MessageEntry::event("Shop", "Shouted"));
    shouted.topic = paid().topic.to_uppercase();
    for (endpoint, message, cause) in [
        (
            &*long,
            &charge(),
            "has 261 characters, and Service Bus allows 260",
        ),
        ("billing", &shouted, "`topic = "),
        ("Mailer/eu", &charge(), "nothing below `mailer`"),
        ("bill ing", &charge(), "it has ' '"),
        ("Nimbus.Bus", &charge(), "ignores case"),
        ("a/subscriptions/b", &charge(), "reserved"),
    ] {
        let catalog = catalog(&[(endpoint, message), ("mailer", &paid())]);
        assert_mentions(&Service::refusal(broker(&double), &catalog).await, &[cause]);
    }
    assert_mentions(
        &apply(&double, &catalog(&[(&long, &charge())])).await,
        &["conflict[unusable-name]"],
    );
    assert_eq!(writes(&double), 0);

    let (endpoint, odd) = (
        format!("Team/{}", "E".repeat(200)),
        MessageEntry::command("Größe", &"Maß<&>".repeat(50)),
    );
    // An endpoint is often called after the namespace of its commands.
    let reserved = MessageEntry::command("Subscriptions", "Cancel");
    let catalog = catalog(&[(&endpoint, &odd), ("shop", &charge()), ("shop", &reserved)]);
    let service = Service::start(broker(&double), &catalog).await;
    service.send(&odd, "odd").await.unwrap();
    assert_eq!(service.read(&endpoint).await.take().await, "odd");
    let before = writes(&double);
    Service::start(broker(&double), &catalog).await;
    assert_eq!(writes(&double), before);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_message_over_the_limit_is_refused_and_the_largest_can_still_be_set_aside() {
    let double = Double::start();
    let service = Service::start(broker(&double), &catalog(&[("billing", &charge())])).await;
    let refusal = service.send(&charge(), &"x".repeat(262_144)).await;
    let Err(TransportError::Refused(why)) = refusal else {
        panic!("{refusal:?}")
    };
    assert_mentions(
        &why.to_string(),
        &["Shop:Charge", "allows 262144", "Premium"],
    );
    let mut size = 262_144;
    while service.send(&charge(), &"x".repeat(size)).await.is_err() {
        size -= 7;
    }
    assert!(size > 261_120);

    let largest = service.read("billing").await.next().await;
    let mut aside = Outgoing::new(Destination::Error("billing".into()), largest.bytes);
    aside.properties.headers = vec![
        ("Trace".into(), "t".repeat(5000)),
        ("MT-Reason".into(), "fault".into()),
    ];
    service.transport.send(aside).await.unwrap();
    let kept = service.read("billing_error").await.next().await;
    assert_eq!(kept.bytes.len(), size);
    assert_eq!(
        kept.properties.headers,
        [("MT-Reason".to_owned(), "fault".to_owned())]
    );

    double.set(json!({"tier": "Premium"}));
    let premium = Service::start(broker(&double), &catalog(&[("billing", &charge())])).await;
    premium.send(&charge(), &"x".repeat(900_000)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn no_header_or_id_stops_a_message_or_routes_a_copy() {
    let double = Double::start();
    let both = catalog(&[("billing", &charge()), ("audit", &paid())]);
    let service = Service::start(broker(&double), &both).await;
    let mut message = service.message(&paid(), "paid");
    message.properties.message_id = Some("i".repeat(129).into());
    message.properties.content_type = Some("tëxt".into());
    let headers = &mut message.properties.headers;
    headers.extend((0..40).map(|number| (format!("h{number}"), "v".repeat(number * 1000))));
    headers.push(("nimbus:Shop:Charge".into(), "1".into()));
    service.transport.send(message).await.unwrap();
    service.send(&charge(), "charge").await.unwrap();
    assert_eq!(service.read("audit").await.take().await, "paid");
    assert_eq!(service.read("billing").await.take().await, "charge");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn what_is_not_valid_amqp_is_dead_lettered_and_holds_up_nothing() {
    let (double, billing) = (Double::start(), catalog(&[("billing", &charge())]));
    let service = Service::start(broker(&double), &billing).await;
    // A body that is a string, and not UTF-8.
    double.control(json!(["inject", "billing", "005377a102fffe"]));
    service.send(&charge(), "next").await.unwrap();
    let mut reader = service.read("billing").await;
    assert_eq!(reader.take().await, "next");
    holds(&double, "billing", json!([])).await;
    assert_mentions(
        &apply(&double, &billing).await,
        &["queue `billing` has dead letters (1)"],
    );
}
