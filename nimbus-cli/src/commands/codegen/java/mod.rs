//! Java for Jackson. Each type names its own reader and writer, so any `ObjectMapper` will do.

mod enums;
mod types;

use std::collections::HashSet;

use anyhow::{Result, ensure};
use nimbus_core::__tooling::schema::Scalar;

use super::Sources;
use super::model::{Form, Id, Identity, Kind, Member, Model, Record, Ty};
use super::names::Names;
use super::spelling::{doc_lines, identifier, indented, literal, literals};
use types::{Java, Scope, is_keyword};

pub(super) const EXTENSION: &str = ".java";

/// The JVM's limit for a constructor's parameters, where a `long` or a `double` counts twice.
const MOST_SLOTS: usize = 254;

const SUPPORT_FILES: [(&str, &str); 4] = [
    ("NimbusJson", include_str!("NimbusJson.java")),
    ("JsonReading", include_str!("JsonReading.java")),
    ("JsonWriting", include_str!("JsonWriting.java")),
    ("JsonScalars", include_str!("JsonScalars.java")),
];

pub(super) fn package_prefix(text: &str) -> Result<String, String> {
    let is_valid = |part: &str| identifier(part) == part && !is_keyword(part);
    match text.split('.').all(is_valid) && text.split('.').next() != Some("java") {
        true => Ok(text.to_owned()),
        false => Err("write a Java package, such as com.acme".to_owned()),
    }
}

pub(super) fn sources(
    model: &Model,
    package_prefix: Option<&str>,
    for_my_service_bus: bool,
) -> Result<Sources> {
    let names = Names::new(model, &Java { package_prefix });
    let support_package = format!(
        "{}nimbus.generated",
        package_prefix.map_or(String::new(), |prefix| format!("{prefix}."))
    );
    let mut sources = Sources::new();
    for (id, named) in names.of.iter().enumerate() {
        let scope = Scope {
            names: &names,
            own: named,
            support_package: &support_package,
            imports: Default::default(),
        };
        sources.insert(
            names.path(id, EXTENSION),
            File {
                model,
                scope,
                id,
                for_my_service_bus,
            }
            .text()?,
        );
    }
    for (name, text) in SUPPORT_FILES {
        let path = format!("{}/{name}{EXTENSION}", support_package.replace('.', "/"));
        let text = text
            .replace("\r\n", "\n")
            .replacen("nimbus.generated", &support_package, 1);
        ensure!(
            sources.insert(path, text).is_none(),
            "nb needs the name {support_package}.{name} for itself"
        );
    }
    Ok(sources)
}

struct File<'a> {
    model: &'a Model,
    scope: Scope<'a>,
    id: Id,
    for_my_service_bus: bool,
}

impl File<'_> {
    fn text(&self) -> Result<String> {
        let declaration = self.declaration()?;
        let imports = self.scope.imports.take();
        let imports: String = imports
            .iter()
            .map(|name| format!("import {name};\n"))
            .collect();
        Ok(format!(
            "package {};\n\n{imports}\n{declaration}",
            self.scope.own.namespace
        ))
    }

    fn declaration(&self) -> Result<String> {
        let (model, id, scope) = (self.model, self.id, &self.scope);
        let declaration = &model.declarations[id];
        let name = &scope.names.of[id].name;
        let bases = |keyword| {
            let bases: Vec<_> = declaration
                .bases
                .iter()
                .map(|&base| scope.declared(base))
                .collect();
            if bases.is_empty() {
                String::new()
            } else {
                format!(" {keyword} {}", bases.join(", "))
            }
        };
        let mut parts: Vec<_> = declaration
            .identity
            .iter()
            .map(|identity| self.identity_constants(identity))
            .collect();
        let members: Vec<_> = scope.names.declared(model, id).collect();

        let mut head = doc(&declaration.doc, &[]);
        let text = match &declaration.kind {
            Kind::Record(record) => {
                let mut bridges = scope.names.bridges(model, id);
                let mut bridged = HashSet::new();
                bridges.retain(|bridge| bridged.insert(bridge.name));
                parts.extend(bridges.iter().map(|bridge| {
                    let (ty, body) = (scope.ty(&bridge.member.ty), scope.declared(bridge.body));
                    let view = format!(
                        "{}.view(this, {body}.class).{}()",
                        scope.support(),
                        bridge.name_in_body
                    );
                    format!("public {ty} {}() {{\n    return {view};\n}}\n", bridge.name)
                }));
                head = doc(&declaration.doc, &members);
                self.record(name, &bases("implements"), record, &members, &parts)?
            }
            Kind::Interface { body } => {
                parts.extend(members.iter().map(|(name, member)| {
                    format!(
                        "{}{} {name}();\n",
                        doc(&member.doc, &[]),
                        scope.ty(&member.ty)
                    )
                }));
                let read_as = format!(
                    "{}({}.class)",
                    scope.annotation("ReadAs"),
                    scope.declared(*body)
                );
                format!(
                    "{read_as}\npublic interface {name}{}{}",
                    bases("extends"),
                    block(&parts)
                )
            }
            Kind::Enumeration { by_name, variants } => self.enumeration(name, *by_name, variants),
            Kind::Union { tag, variants } => self.union(name, tag.as_deref(), variants)?,
        };
        let [write, read] = ["JsonSerialize", "JsonDeserialize"].map(|name| {
            scope.outside(&format!("com.fasterxml.jackson.databind.annotation.{name}"))
        });
        let support = scope.support();
        if let Some(identity) = declaration
            .identity
            .as_ref()
            .filter(|_| self.for_my_service_bus)
        {
            head += &self.my_service_bus_annotations(identity);
        }
        Ok(format!(
            "{head}@{write}(using = {support}.Writer.class)\n@{read}(using = {support}.Reader.class)\n{text}"
        ))
    }

    /// Every contract needs them, since a package is not spelled as its namespace is.
    fn my_service_bus_annotations(&self, identity: &Identity) -> String {
        let name = |name| self.scope.outside(&format!("com.myservicebus.{name}"));
        let topic = (identity.topic.as_ref())
            .map(|topic| format!("@{}({})\n", name("EntityName"), literal(topic)));
        format!(
            "@{}(value = {}, useDefaultPrefix = false)\n{}",
            name("MessageUrnName"),
            literal(&identity.urns[0]),
            topic.unwrap_or_default()
        )
    }

    fn identity_constants(&self, identity: &Identity) -> String {
        let (string, list) = (
            self.scope.outside("java.lang.String"),
            self.scope.outside("java.util.List"),
        );
        let topic = identity.topic.as_ref().map(|topic| {
            format!(
                "public static final {string} MESSAGE_TOPIC = {};\n",
                literal(topic)
            )
        });
        format!(
            "public static final {string} MESSAGE_URN = {};\n{}public static final {list}<{string}> MESSAGE_TYPES = {}.urns({});\n",
            literal(&identity.urns[0]),
            topic.unwrap_or_default(),
            self.scope.support(),
            literals(&identity.urns)
        )
    }

    fn record(
        &self,
        name: &str,
        bases: &str,
        record: &Record,
        members: &[(&str, &Member)],
        parts: &[String],
    ) -> Result<String> {
        let is_wide = |member: &&Member| {
            matches!(
                member.ty,
                Ty::Scalar(
                    Scalar::I64 | Scalar::U32 | Scalar::Integer | Scalar::F64 | Scalar::Number
                )
            )
        };
        ensure!(
            members.len() + record.members.iter().filter(is_wide).count() <= MOST_SLOTS,
            "{name} has more fields than a Java record can have ({MOST_SLOTS}, where a long or a double \
             counts twice); move some of them to a nested type"
        );
        let marker = match record.form {
            Form::Array => Some("AsArray"),
            Form::Transparent => Some("Transparent"),
            Form::Object => record.is_closed.then_some("Closed"),
        };
        let marker = marker.map_or(String::new(), |name| self.scope.annotation(name) + "\n");
        let components = members.iter().map(|(name, member)| {
            let key = if record.form == Form::Object {
                self.key(name, member)
            } else {
                String::new()
            };
            format!("\n        {key}{} {name}", self.scope.ty(&member.ty))
        });
        let components = components.collect::<Vec<_>>().join(",");
        Ok(format!(
            "{marker}public record {name}({components}){bases}{}",
            block(parts)
        ))
    }

    /// Nothing, where the component's name is its key and there is no more to say.
    fn key(&self, name: &str, member: &Member) -> String {
        if member.is_rest {
            return self.scope.annotation("Rest") + " ";
        }
        let mut text = String::new();
        if member.key != name || !member.aliases.is_empty() {
            text += &format!(
                "{}({}) ",
                self.scope.annotation("Key"),
                names(&member.key, &member.aliases)
            );
        }
        if let Some(json) = &member.absent {
            text += &format!(
                "{}({}) ",
                self.scope.annotation("WhenAbsent"),
                literal(json)
            );
        }
        if member.omits_null {
            text += &(self.scope.annotation("OmitNull") + " ");
        }
        text
    }
}

/// A name and its aliases, as the value of an annotation.
fn names(name: &str, aliases: &[String]) -> String {
    match aliases {
        [] => literal(name),
        _ => format!("{{{}, {}}}", literal(name), literals(aliases)),
    }
}

fn doc(text: &str, parameters: &[(&str, &Member)]) -> String {
    // Even in a comment, `\u` starts an escape, `*/` ends it, and `@` starts a tag.
    let escaped = |text| {
        doc_lines(text).map(|line| {
            line.replace('\\', "&#92;")
                .replace("*/", "*&#47;")
                .replace('@', "&#64;")
        })
    };
    let mut lines: Vec<_> = escaped(text)
        .map(|line| {
            if line.is_empty() {
                "<p>".to_owned()
            } else {
                line
            }
        })
        .collect();
    for (name, member) in parameters
        .iter()
        .filter(|(_, member)| !member.doc.is_empty())
    {
        let text: Vec<_> = escaped(&member.doc)
            .filter(|line| !line.is_empty())
            .collect();
        lines.push(format!("@param {name} {}", text.join(" ")));
    }
    match &lines[..] {
        [] => String::new(),
        [line] => format!("/** {line} */\n"),
        _ => format!("/**\n * {}\n */\n", lines.join("\n * ")),
    }
}

fn block(parts: &[String]) -> String {
    match parts {
        [] => " {}\n".to_owned(),
        _ => format!(" {{\n{}}}\n", indented(&parts.join("\n"))),
    }
}
