//! How the time of `Catalog::validate` grows with the catalog.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use nimbus_benchmarks::measure::{Target, report};
use nimbus_core::{
    catalog::{Catalog, ConsumerEntry, EndpointEntry, Location, MessageEntry},
    event, payload,
};

#[payload]
struct Line {
    sku: String,
    quantity: u32,
}

#[event]
struct Base {
    order_id: String,
}

#[event]
struct Body {
    #[session_key]
    order_id: String,
    lines: Vec<Line>,
    note: Option<String>,
}

/// A valid system: half commands with one handler, and half events with two. One contract in 50 is
/// a base that the next ten events implement, and there is an endpoint for every 20.
fn system(contracts: usize) -> Catalog {
    let [base, body] = <[_; 2]>::try_from(Catalog::collect().messages).unwrap();
    let mut catalog = Catalog::new();
    let endpoint = |number: usize| format!("service-{}", number / 20);
    for number in 0..contracts {
        let namespace = format!("Shop.Area{}", number / 100);
        let mut message = match number % 2 {
            0 => MessageEntry::event(&namespace, &format!("Order{number}Shipped")),
            _ => MessageEntry::command(&namespace, &format!("Ship{number}Order")),
        };
        let like = if number % 50 == 0 { &base } else { &body };
        (message.schema, message.session_key) = (like.schema.clone(), like.session_key.clone());
        if number % 2 == 0 && (1..=20).contains(&(number % 50)) {
            message = message.implementing(&catalog.messages[number - number % 50]);
        }
        let location = Location::new(endpoint(number), "src/lib.rs", number as u32);
        for copy in 0..2 - number % 2 {
            let handler = ConsumerEntry::new(format!("handle_{number}_{copy}"), endpoint(number));
            catalog
                .consumers
                .push(handler.consuming(&message).at(location.clone()));
        }
        if number % 20 == 0 {
            catalog.endpoints.push(EndpointEntry::new(endpoint(number)));
        }
        catalog.messages.push(message.at(location));
    }
    catalog.sort();
    catalog
}

/// The milliseconds that one of these catalogs takes, when they are validated in turn.
fn best_time(catalogs: &[Catalog]) -> f64 {
    let once = |_| {
        let start = Instant::now();
        for catalog in catalogs {
            assert_eq!(black_box(catalog).validate().violations(), []);
        }
        start.elapsed()
    };
    let best: Duration = (0..30).map(once).min().unwrap();
    best.as_secs_f64() * 1000.0 / catalogs.len() as f64
}

fn main() {
    let large = best_time(&[system(10_000)]);
    // One small catalog stays in the processor's cache from run to run. Ten do not.
    for (beside, copies) in [("1,000", 1), ("1,000 out of cache", 10)] {
        let small = best_time(&Vec::from_iter((0..copies).map(|_| system(1_000))));
        let measure = format!("Validating 10,000 contracts beside {beside}");
        report(&measure, "ms", large, small, Target::AtMost(12.0));
    }
}
