//! C# for System.Text.Json. All that it needs is in attributes, so any serializer options will do.

mod enums;
mod identity;
mod types;

use std::collections::HashSet;

use nimbus_core::__tooling::schema::Scalar;

use super::Sources;
use super::model::{Form, Id, Kind, Member, Model, Record, Ty};
use super::names::{Named, Names};
use super::spelling::{doc_lines, indented, literal, literals};
use types::{CSharp, Scope, escaped};

pub(super) const EXTENSION: &str = ".cs";

pub(super) fn sources(model: &Model) -> Sources {
    let names = Names::new(model, &CSharp);
    let mut sources = Sources::new();
    let mut needs_support = false;
    for (id, named) in names.of.iter().enumerate() {
        let scope = Scope {
            names: &names,
            own: named,
            usings: Default::default(),
        };
        let text = File { model, scope, id }.text();
        needs_support |= text.contains("Nimbus.Generated");
        sources.insert(names.path(id, EXTENSION), text);
    }
    if needs_support {
        let support = include_str!("NimbusJson.cs").replace("\r\n", "\n");
        sources.insert("NimbusJson.cs".to_owned(), support);
    }
    sources
}

struct File<'a> {
    model: &'a Model,
    scope: Scope<'a>,
    id: Id,
}

impl File<'_> {
    fn text(&self) -> String {
        let declaration = self.within_outer_types(self.declaration());
        let usings = self.scope.usings.take();
        let usings: String = usings
            .iter()
            .map(|name| format!("using {name};\n"))
            .collect();
        let namespace = escaped(&self.scope.own.namespace);
        let head = format!("#nullable enable\n#pragma warning disable CS0108, CS1591\n\n{usings}");
        format!(
            "{}\n\nnamespace {namespace};\n\n{declaration}",
            head.trim_end()
        )
    }

    /// An outer type that is a contract itself is continued. Any other is only a shell.
    fn within_outer_types(&self, mut text: String) -> String {
        let own = self.scope.own;
        for (depth, name) in own.outer.iter().enumerate().rev() {
            let is_it = |other: &Named| {
                other.namespace == own.namespace && other.steps() == own.outer[..=depth]
            };
            let contract = self.scope.names.of.iter().position(is_it);
            let keywords = match contract.map(|id| &self.model.declarations[id].kind) {
                Some(Kind::Interface { .. }) => "partial interface",
                Some(_) => "sealed partial record",
                None => "static partial class",
            };
            text = format!("public {keywords} {}{}", escaped(name), block(&[text]));
        }
        text
    }

    fn partial(&self) -> &'static str {
        match self.scope.names.inside(self.id)[..] {
            [] => "",
            _ => "partial ",
        }
    }

    fn declaration(&self) -> String {
        let (model, id, names) = (self.model, self.id, self.scope.names);
        let declaration = &model.declarations[id];
        let name = escaped(&names.of[id].name);
        let bases: Vec<_> = declaration
            .bases
            .iter()
            .map(|&base| self.scope.declared(base))
            .collect();
        let bases = if bases.is_empty() {
            String::new()
        } else {
            format!(" : {}", bases.join(", "))
        };
        let identity = declaration.identity.as_ref();
        let mut parts: Vec<_> = identity.map(identity::constants).into_iter().collect();
        let members: Vec<_> = names.declared(model, id).collect();

        let text = match &declaration.kind {
            Kind::Record(record) => {
                parts.extend(names.bridges(model, id).iter().map(|bridge| {
                    let (ty, interface) = (
                        self.scope.ty(&bridge.member.ty),
                        self.scope.declared(bridge.interface),
                    );
                    let (support, body) = (self.support(), self.scope.declared(bridge.body));
                    format!(
                        "{ty} {interface}.{} => {support}.View<{body}>(this).{};\n",
                        bridge.name, bridge.name_in_body
                    )
                }));
                self.record(&name, &bases, record, &members, parts)
            }
            Kind::Interface { body } => {
                parts.extend(members.iter().map(|(name, member)| {
                    let (doc, key) = (doc(&member.doc), self.key(member));
                    format!(
                        "{doc}{key}{} {name} {{ get; }}\n",
                        self.scope.ty(&member.ty)
                    )
                }));
                let converter =
                    self.converter("Base", &format!("{name}, {}", self.scope.declared(*body)));
                format!(
                    "{converter}public {}interface {name}{bases}{}",
                    self.partial(),
                    block(&parts)
                )
            }
            Kind::Enumeration { by_name, variants } => self.enumeration(&name, *by_name, variants),
            Kind::Union { tag, variants } => self.union(&name, tag.as_deref(), variants),
        };
        let overrides = identity.map(|identity| self.overrides(identity));
        format!(
            "{}{}{text}",
            doc(&declaration.doc),
            overrides.unwrap_or_default()
        )
    }

    fn record(
        &self,
        name: &str,
        bases: &str,
        record: &Record,
        members: &[(&str, &Member)],
        mut parts: Vec<String>,
    ) -> String {
        let partial = self.partial();
        if record.form != Form::Object {
            let parameters = members
                .iter()
                .map(|(name, member)| format!("{} {name}", self.scope.ty(&member.ty)));
            let parameters = parameters.collect::<Vec<_>>().join(", ");
            let converter = self.converter(
                if record.form == Form::Array {
                    "Tuple"
                } else {
                    "Transparent"
                },
                name,
            );
            return format!(
                "{converter}public sealed {partial}record {name}({parameters}){bases}{}",
                block_or_end(&parts)
            );
        }
        // System.Text.Json has no aliases, and fails on keys that differ only in letter case.
        let keys: HashSet<_> = members
            .iter()
            .map(|(_, member)| member.key.to_lowercase())
            .collect();
        let is_unusual =
            |(_, member): &(&str, &Member)| member.is_rest || !member.aliases.is_empty();
        let mut attributes = String::new();
        if keys.len() < members.len() || members.iter().any(is_unusual) {
            attributes += &self.converter("Object", name);
        }
        if record.is_closed {
            let handling = self
                .scope
                .outside("System.Text.Json.Serialization.JsonUnmappedMemberHandling");
            attributes += &format!("[{handling}({handling}.Disallow)]\n");
        }
        parts.extend(
            members
                .iter()
                .map(|(name, member)| self.property(name, member)),
        );
        format!(
            "{attributes}public sealed {partial}record {name}{bases}{}",
            block_or_end(&parts)
        )
    }

    fn property(&self, name: &str, member: &Member) -> String {
        let (mut text, ty) = (
            doc(&member.doc) + &self.key(member),
            self.scope.ty(&member.ty),
        );
        if member.is_rest {
            return format!(
                "{text}[{}.Rest]\npublic {ty} {name} {{ get; init; }} = new();\n",
                self.support()
            );
        }
        if !member.aliases.is_empty() {
            text += &format!(
                "[{}.Aliases({})]\n",
                self.support(),
                literals(&member.aliases)
            );
        }
        if member.omits_null {
            let ignore = self
                .scope
                .outside("System.Text.Json.Serialization.JsonIgnore");
            let condition = self
                .scope
                .outside("System.Text.Json.Serialization.JsonIgnoreCondition");
            text += &format!("[{ignore}(Condition = {condition}.WhenWritingNull)]\n");
        }
        // MassTransit writes a decimal as a string.
        if member.ty.clone().nullable() == Ty::Scalar(Scalar::Decimal).nullable() {
            let handling = self
                .scope
                .outside("System.Text.Json.Serialization.JsonNumberHandling");
            text += &format!("[{handling}({handling}.AllowReadingFromString)]\n");
        }
        let required = if member.ty.is_nullable() {
            ""
        } else {
            "required "
        };
        let absent = member.absent.as_ref();
        let initial =
            absent.map(|json| format!(" = {}.Parse<{ty}>({});", self.support(), literal(json)));
        format!(
            "{text}public {required}{ty} {name} {{ get; init; }}{}\n",
            initial.unwrap_or_default()
        )
    }

    fn key(&self, member: &Member) -> String {
        if member.is_rest {
            return String::new();
        }
        let attribute = self
            .scope
            .outside("System.Text.Json.Serialization.JsonPropertyName");
        format!("[{attribute}({})]\n", literal(&member.key))
    }

    fn converter(&self, kind: &str, arguments: &str) -> String {
        let attribute = self
            .scope
            .outside("System.Text.Json.Serialization.JsonConverter");
        format!(
            "[{attribute}(typeof({}.{kind}Converter<{arguments}>))]\n",
            self.support()
        )
    }

    fn support(&self) -> String {
        self.scope.outside("Nimbus.Generated.NimbusJson")
    }
}

fn doc(text: &str) -> String {
    let lines: Vec<_> = doc_lines(text).collect();
    match &lines[..] {
        [] => String::new(),
        [line] => format!("/// <summary>{line}</summary>\n"),
        _ => {
            let line =
                |line: &String| format!("/// {}\n", if line.is_empty() { "<para/>" } else { line });
            format!(
                "/// <summary>\n{}/// </summary>\n",
                lines.iter().map(line).collect::<String>()
            )
        }
    }
}

fn block(parts: &[String]) -> String {
    format!("\n{{\n{}}}\n", indented(&parts.join("\n")))
}

fn block_or_end(parts: &[String]) -> String {
    if parts.is_empty() {
        ";\n".to_owned()
    } else {
        block(parts)
    }
}
