//! Who runs each endpoint.

use axum::Extension;
use maud::{Markup, html};
use nimbus_core::{catalog::Catalog, store::Status};

use crate::commands::{
    console::{
        params::Params,
        problem::Problem,
        state::{Visit, Visiting},
        view::{
            contracts::programs,
            page::{Page, Section},
            parts::{ask, empty, heading, search_link},
            services::{state, switch, unattended},
            text::{line, number},
            time::{ago, since},
        },
    },
    resolver::service::{Service, State, condition},
};

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let mut services = Service::all(visit.console.store()?).await?;
    services.retain(Service::is_listed);
    let system = visit.console.system().await?;
    let content = html! {
        (heading(
            html! { "Services" },
            html! { "The replicas of each endpoint. A paused one finishes what is running and starts nothing more, even after a restart." },
            html! {},
        ))
        section.card id="services" {
            @for service in &services { (row(&visit, &system.catalog, service)) }
            @if services.is_empty() {
                (empty("No service has used this store yet", html! { "An endpoint appears here as soon as it starts." }))
            }
        }
    };
    Ok(Page::live(Section::Services, "Services", content))
}

fn row(visit: &Visit, catalog: &Catalog, service: &Service) -> Markup {
    let here = Params::of("endpoint", service.name());
    html! {
        div.row.service id=(here.encoded()) {
            div.lead {
                a.name href=(here.url("/catalog")) { (line(service.name(), 120)) }
                (programs(catalog, service.name()))
                div { (state(service)) }
            }
            div.grow {
                @for replica in service.current() {
                    div {
                        span.name { (line(&replica.program, 80)) } " " (line(&replica.version, 60))
                        span.dim {
                            @if !replica.machine.is_empty() { " on " (line(&replica.machine, 80)) }
                            " · started " (ago(replica.started_at)) " · last seen " (since(replica.seen_at))
                        }
                        @match condition(replica) {
                            "Live" => {},
                            other => { " " span.tag.(if replica.is_stopping { "quiet" } else { "bad" }) { (other) } },
                        }
                    }
                }
                @if service.replicas.is_empty() { div.dim { "No replica has reported: it only sends, or its Nimbus is too old to report." } }
                @let pending = here.with("status", Status::Pending);
                @if service.is_unattended() { div.reason { (search_link(&pending, unattended(service))) } }
                @else if let count @ 1.. = service.count(Status::Pending) {
                    div.dim { (search_link(&pending, html! { (number(count)) " pending" })) }
                }
            }
            div.tools {
                @if service.state() != State::Running && service.is_remembered() { (ask(visit, "forget", &here, "Forget…")) }
                @if service.state() != State::Unknown || service.pause.is_some() { (switch(visit, service)) }
            }
        }
    }
}
