//! What a drill runs on: one RabbitMQ node, a cluster, or the double of Service Bus.

use std::sync::atomic::{AtomicUsize, Ordering};

use nimbus_core::BusBuilder;
use nimbus_core::catalog::MessageEntry;
use nimbus_core::topology::Topology;
use nimbus_core::transport::{Transport, TransportError};
use nimbus_servicebus::ServiceBus;
use nimbus_tests::rabbitmq::Node;
use nimbus_tests::service_bus::Double;

use super::*;

pub enum Broker {
    Rabbit(&'static [Node], Vhost),
    ServiceBus(Double),
}

/// One process's way to the broker, with a proxy for each node.
pub struct Line {
    pub url: String,
    pub proxies: Vec<Proxy>,
}

impl Line {
    pub fn cut(&self) {
        self.proxies.iter().for_each(Proxy::cut);
    }

    /// A bus on this line, whose sends outlast any fault.
    pub fn patient_bus(&self) -> BusBuilder {
        match self.url.starts_with("amqp") {
            true => Bus::builder().transport(RabbitMq::new(&self.url).timeout(5 * PATIENCE)),
            false => Bus::builder().transport(ServiceBus::new(&self.url).timeout(5 * PATIENCE)),
        }
    }
}

impl Broker {
    pub fn rabbit(nodes: &'static [Node]) -> Self {
        Self::Rabbit(nodes, nodes[0].vhost())
    }

    pub fn nodes(&self) -> &'static [Node] {
        match self {
            Self::Rabbit(nodes, _) => nodes,
            Self::ServiceBus(_) => &[],
        }
    }

    /// A cluster has them, and a single node with `NIMBUS_QUEUES=quorum`.
    pub fn has_quorum_queues(&self) -> bool {
        self.nodes().len() > 1 || std::env::var("NIMBUS_QUEUES").is_ok_and(|kind| kind == "quorum")
    }

    pub fn name(&self) -> String {
        match (self.nodes().len(), self.has_quorum_queues()) {
            (0, _) => "Service Bus".to_owned(),
            (1, false) => "classic".to_owned(),
            (1, true) => "quorum".to_owned(),
            (nodes, _) => format!("{nodes} nodes"),
        }
    }

    /// Each line prefers another node.
    pub fn line(&self) -> Line {
        static LINES: AtomicUsize = AtomicUsize::new(0);
        match self {
            Self::Rabbit(nodes, vhost) => {
                let mut proxies = Vec::from_iter(nodes.iter().map(|node| Proxy::to(node.port)));
                proxies.rotate_left(LINES.fetch_add(1, Ordering::Relaxed) % nodes.len());
                let url = vhost.url_of_all(proxies.iter().map(Proxy::port));
                Line { url, proxies }
            }
            Self::ServiceBus(double) => {
                let proxy = Proxy::to(double.port);
                Line {
                    url: Double::connection_string_at(proxy.port()),
                    proxies: vec![proxy],
                }
            }
        }
    }

    /// Ends a node as given, and starts it again.
    pub async fn restart(&self, end: fn(&Node)) {
        match self {
            Self::Rabbit(nodes, _) => {
                let node = &nodes[0];
                on_its_own_thread(move || (end(node), node.resume())).await;
            }
            Self::ServiceBus(double) => {
                double.control(json!(["restart", 2000]));
                tokio::time::sleep(Duration::from_millis(2100)).await;
            }
        }
    }

    /// Another endpoint is refused the command, and only its owner is subscribed to it.
    pub async fn assert_one_consumer(&self, command: &str, owner: &str) {
        let rival = catalog(&[("rival", MessageEntry::command("Drill", command))]);
        let transport: Box<dyn Transport> = match self {
            Self::Rabbit(_, vhost) => Box::new(rabbit(vhost)),
            Self::ServiceBus(double) => Box::new(ServiceBus::new(double.connection_string())),
        };
        match transport.start(&Topology::plan(&rival)).await {
            Err(TransportError::Refused(why)) => assert_mentions(
                &why.to_string(),
                &[&format!("belongs to the endpoint `{owner}`")],
            ),
            other => panic!("expected a refusal, got {other:?}"),
        }
        match self {
            Self::Rabbit(_, vhost) => {
                let (topology, binding) = (vhost.topology(), format!("binding Drill:{command}"));
                let subscribers = topology.iter().filter(|line| line.starts_with(&binding));
                assert_eq!(
                    Vec::from_iter(subscribers),
                    [&format!("{binding} -> exchange {owner}")]
                );
            }
            Self::ServiceBus(double) => {
                let entities = double.entities();
                let mut paths = entities.as_object().unwrap().keys();
                assert_eq!(paths.find(|path| path.contains("rival")), None);
            }
        }
    }
}

/// So that sends and requests go on meanwhile.
pub async fn on_its_own_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) {
    tokio::task::spawn_blocking(work).await.unwrap();
}
