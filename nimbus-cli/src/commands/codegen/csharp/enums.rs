//! Enums, and the record hierarchies that stand for enums with data.

use super::{File, block, doc};
use crate::commands::codegen::model::{Record, Variant};
use crate::commands::codegen::names::constants;
use crate::commands::codegen::spelling::{literal, literals, pascal};

impl File<'_> {
    pub(super) fn enumeration(&self, name: &str, by_name: bool, variants: &[Variant]) -> String {
        let numbers = || variants.iter().filter_map(|variant| variant.number);
        let width = match () {
            () if numbers().all(|number| i32::try_from(number).is_ok()) => "",
            () if numbers().all(|number| i64::try_from(number).is_ok()) => " : long",
            () => " : ulong",
        };
        let values =
            constants(variants, pascal)
                .into_iter()
                .zip(variants)
                .map(|(constant, variant)| {
                    let number = variant.number.map(|number| format!(" = {number}"));
                    format!(
                        "{}{constant}{},\n",
                        self.variant(variant, false),
                        number.unwrap_or_default()
                    )
                });
        let converter = self.converter(if by_name { "Name" } else { "Number" }, name);
        format!(
            "{converter}public enum {name}{width}{}",
            block(&values.collect::<Vec<_>>())
        )
    }

    pub(super) fn union(&self, name: &str, tag: Option<&str>, variants: &[Variant]) -> String {
        let cases = &self.scope.own.variants;
        let base = format!(" : {}", self.scope.declared(self.id));
        let mut parts = vec![format!("private {name}() {{ }}\n")];
        for ((case, names), variant) in cases.iter().zip(variants) {
            let unit = Record::default();
            let record = variant.data.as_ref().unwrap_or(&unit);
            let members: Vec<_> = names
                .iter()
                .map(String::as_str)
                .zip(&record.members)
                .collect();
            let head = self.variant(variant, variant.data.is_none());
            parts.push(head + &self.record(case, &base, record, &members, Vec::new()));
        }
        let own = self.scope.declared(self.id);
        let mut arguments: Vec<_> = cases
            .iter()
            .map(|(case, _)| format!("typeof({own}.{case})"))
            .collect();
        arguments.extend(tag.map(|tag| format!("Tag = {}", literal(tag))));
        let (converter, support) = (self.converter("Union", &own), self.support());
        format!(
            "{converter}[{support}.Variants({})]\npublic abstract record {name}{}",
            arguments.join(", "),
            block(&parts)
        )
    }

    fn variant(&self, variant: &Variant, is_unit: bool) -> String {
        let mut arguments =
            literals(&[std::slice::from_ref(&variant.name), &variant.aliases].concat());
        for (flag, is_set) in [
            ("Other", variant.is_other),
            ("Untagged", variant.is_untagged),
            ("Unit", is_unit),
        ] {
            if is_set {
                arguments += &format!(", {flag} = true");
            }
        }
        format!(
            "{}[{}.Variant({arguments})]\n",
            doc(&variant.doc),
            self.support()
        )
    }
}
