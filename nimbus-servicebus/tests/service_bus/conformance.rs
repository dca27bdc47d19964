//! The suite that every transport passes: on the double, or on the namespace whose connection
//! string is in `NIMBUS_TEST_SERVICE_BUS`.

use nimbus_core::__tooling::envelope::new_id;
use nimbus_servicebus::ServiceBus;

use crate::support::{Double, at};

/// Each scenario gets a folder of its own, and so finds it empty.
fn connect() -> impl Fn() -> ServiceBus {
    let (double, namespace) = match std::env::var("NIMBUS_TEST_SERVICE_BUS") {
        Ok(namespace) => (None, namespace),
        Err(_) => {
            let double = Double::start();
            let namespace = double.connection_string();
            (Some(double), namespace)
        }
    };
    let folder = format!("nimbus-test-{}", new_id());
    let parts =
        namespace.split(';').map(
            |part| match part.contains("sb://") && !part.contains("Shared") {
                true => format!("{}/{folder}", part.trim_end_matches('/')),
                false => part.to_owned(),
            },
        );
    let connection_string = Vec::from_iter(parts).join(";");
    move || {
        let _running = &double;
        at(&connection_string)
    }
}

nimbus_core::transport_conformance!(
    #[ignore = "needs Node.js, or a namespace"]
    connect()
);
