//! One command or event: who sends it, who gets it, and its schema.

use axum::Extension;
use maud::{Markup, html};
use nimbus_core::__tooling::schema::{Enum, Presence, Shape, Struct, Type};
use nimbus_core::catalog::{Kind, Schema};

use crate::commands::console::{
    params::Params,
    problem::Problem,
    state::Visiting,
    view::{
        contracts::{consumers, parties, violations},
        graph::{self, Row},
        json,
        page::{Page, Section},
        parts::{contract_url, heading},
        text::line,
    },
};

const MOST: usize = 500;

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let system = visit.console.system().await?;
    let urn = visit.params.get("urn").unwrap_or_default().to_lowercase();
    let is_it = |other: &str| other.to_lowercase() == urn;
    let flows = system.catalog.flows();
    let flow = flows.iter().find(|flow| is_it(flow.urn));
    let entry = system.catalog.messages.iter().find(|each| is_it(&each.urn));
    let (flow, entry) = flow.zip(entry).ok_or(Problem::NotFound(
        "The catalog has no contract of this type.",
    ))?;
    let stored = Params::of("type", flow.urn).url("/messages");
    let content = html! {
        (heading(
            html! { (line(flow.name, 255)) " " span.badge.(flow.kind) { (flow.kind) } },
            line(&entry.description.replace('\n', " "), 2000),
            html! { @if visit.console.store.is_some() { a.button href=(stored) { "Its messages" } } },
        ))
        (violations(system.report.violations().iter().filter(|each| is_it(&each.subject))))
        (graph::card("graph", "Message flow", vec![Row::new(flow, flow.name)]))
        div.split id="details" {
            div {
                (schema("schema", html! { "Schema" }, &entry.schema))
                @for (index, reply) in entry.replies().enumerate() {
                    (schema(&format!("reply-{index}"), html! { "Reply: " (line(&reply.name, 80)) }, &reply.schema))
                }
            }
            section.card {
                header { h2 { "Details" } }
                dl {
                    dt { @if flow.kind == Kind::Command { "Owner" } @else { "Consumers" } } dd { (consumers(&system.catalog, flow)) }
                    @if !flow.senders.is_empty() { dt { "Sent by" } dd { (parties(&system.catalog, &flow.senders)) } }
                    dt { "URN" } dd { (line(flow.urn, MOST)) }
                    dt { "Topic" } dd { (line(flow.topic, MOST)) }
                    @if let Some(key) = &entry.session_key { dt { "Session key" } dd { (line(key, MOST)) } }
                    @if !flow.bases.is_empty() {
                        dt { "Implements" }
                        dd { @for base in &flow.bases { div { a href=[contract_url(base)] { (line(base, MOST)) } } } }
                    }
                    @if !flow.location.file.is_empty() { dt { "Declared at" } dd { (line(&flow.location.to_string(), MOST)) } }
                }
            }
        }
    };
    Ok(Page::live(Section::Catalog, flow.name, content))
}

fn schema(id: &str, title: Markup, schema: &Schema) -> Markup {
    let shape = Shape::of(schema);
    html! {
        section.card id=(id) {
            header { h2 { (title) } }
            (definition(&shape.root))
            @for (name, nested) in &shape.types {
                h3 { (line(name, 100)) " " span.dim { (line(&nested.description.replace('\n', " "), MOST)) } }
                (definition(&nested.ty))
            }
            details {
                summary { "JSON Schema, as it is written" }
                (json::pretty(&schema.written.to_string()))
            }
            @if schema.read != schema.written {
                details {
                    summary { "JSON Schema, as it is read" }
                    (json::pretty(&schema.read.to_string()))
                }
            }
        }
    }
}

fn definition(ty: &Type) -> Markup {
    let rows = match ty {
        Type::Struct(body) => fields(body),
        Type::Enum(choice) => variants(choice),
        other => return html! { p.more { (line(&other.to_string(), MOST)) } },
    };
    html! {
        @if rows.is_empty() { p.more { "It has no fields." } } @else {
            div.scroll { table.thirds { tbody {
                @for [name, ty, about] in rows {
                    tr {
                        td.mono { (line(&name, 100)) }
                        td { (line(&ty, MOST)) }
                        td.dim { (line(&about.replace('\n', " "), MOST)) }
                    }
                }
            } } }
        }
    }
}

fn fields(body: &Struct) -> Vec<[String; 3]> {
    let named = body.fields.iter().map(|field| {
        let optional = field.read == Presence::Optional && !matches!(field.ty, Type::Option(_));
        let ty = inline(&field.ty) + if optional { ", may be left out" } else { "" };
        [field.name.clone(), ty, field.description.clone()]
    });
    let others = body.flattened.iter().chain(body.rest.as_deref());
    let others = others.map(|ty| ["(other keys)".to_owned(), inline(ty), String::new()]);
    named.chain(others).collect()
}

fn variants(choice: &Enum) -> Vec<[String; 3]> {
    let rows = choice.variants.iter().map(|variant| {
        let number = variant
            .number
            .as_ref()
            .map(|number| format!("number {number}"));
        let carries = variant.data.as_ref().map(inline).or(number);
        [
            variant.name.clone(),
            carries.unwrap_or_default(),
            variant.description.clone(),
        ]
    });
    rows.collect()
}

/// A type in one line. A struct with no name of its own lists its fields.
fn inline(ty: &Type) -> String {
    let Type::Struct(body) = ty else {
        return ty.to_string();
    };
    let fields = (body.fields.iter()).map(|field| format!("{}: {}", field.name, field.ty));
    format!("{{ {} }}", Vec::from_iter(fields).join(", "))
}
