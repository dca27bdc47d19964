//! The suite that every transport passes.

mod classic {
    use crate::support::{rabbit, vhost};

    nimbus_core::transport_conformance!(
        #[ignore = "needs RabbitMQ"]
        {
            let vhost = vhost();
            move || rabbit(&vhost)
        }
    );
}

mod quorum {
    use crate::support::{rabbit, vhost};

    nimbus_core::transport_conformance!(
        #[ignore = "needs RabbitMQ"]
        {
            let vhost = vhost();
            move || rabbit(&vhost).quorum_queues()
        }
    );
}
