//! How Java spells names and types.

use std::cell::RefCell;
use std::collections::BTreeSet;

use nimbus_core::__tooling::schema::Scalar;

use crate::commands::codegen::model::{Id, Ty};
use crate::commands::codegen::names::{Named, Names, SUPPORT, Style};
use crate::commands::codegen::spelling::{camel, identifier, pascal};

const KEYWORDS: &str = "abstract assert boolean break byte case catch char class const continue \
    default do double else enum extends false final finally float for goto if implements import \
    instanceof int interface long native new null package private protected public return short \
    static strictfp super switch synchronized this throw throws transient true try void volatile while";

pub(super) struct Java<'a> {
    pub package_prefix: Option<&'a str>,
}

pub(super) fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|word| word == name)
}

impl Style for Java<'_> {
    fn namespace(&self, wanted: &str) -> String {
        let mut parts: Vec<_> = self.package_prefix.map(str::to_owned).into_iter().collect();
        for part in wanted.split('.') {
            let part = identifier(&part.to_lowercase());
            // The JVM refuses to load any class under `java`.
            let is_refused = is_keyword(&part) || parts.is_empty() && part == "java";
            parts.push(if is_refused { part + "_" } else { part });
        }
        parts.join(".")
    }

    /// Never in lower case, so that it is no keyword and hides no package.
    fn type_name(&self, wanted: &str) -> String {
        let name = identifier(wanted);
        if name.starts_with(char::is_lowercase) {
            pascal(&name)
        } else {
            name
        }
    }

    fn member(&self, key: &str) -> String {
        camel(key)
    }

    fn is_reserved(&self, name: &str) -> bool {
        let of_object = "clone finalize getClass hashCode notify notifyAll toString wait";
        is_keyword(name) || of_object.split(' ').any(|word| word == name)
    }
}

/// The types as one file refers to them.
pub(super) struct Scope<'a> {
    pub names: &'a Names,
    pub own: &'a Named,
    pub support_package: &'a str,
    pub imports: RefCell<BTreeSet<String>>,
}

impl Scope<'_> {
    /// A type from outside, by its short name unless a generated name hides that.
    pub(super) fn outside(&self, full_name: &str) -> String {
        let (package, name) = full_name.rsplit_once('.').unwrap_or_default();
        if self.names.in_use.contains(name) {
            return full_name.to_owned();
        }
        if package != "java.lang" {
            self.imports.borrow_mut().insert(full_name.to_owned());
        }
        name.to_owned()
    }

    pub(super) fn support(&self) -> String {
        self.outside(&format!("{}.{SUPPORT}", self.support_package))
    }

    /// One of the support class's annotations, with its `@`.
    pub(super) fn annotation(&self, name: &str) -> String {
        format!(
            "@{}",
            self.outside(&format!("{}.{SUPPORT}.{name}", self.support_package))
        )
    }

    pub(super) fn declared(&self, id: Id) -> String {
        let named = &self.names.of[id];
        if self.own.sees(named) {
            return named.name.clone();
        }
        format!("{}.{}", named.namespace, named.name)
    }

    pub(super) fn ty(&self, ty: &Ty) -> String {
        self.annotated(ty, String::new(), false)
    }

    fn annotated(&self, ty: &Ty, mut annotations: String, is_boxed: bool) -> String {
        let boxed = |ty| self.annotated(ty, String::new(), true);
        let (name, arguments) = match ty {
            Ty::Nullable(inner) => {
                return self.annotated(inner, self.annotation("Nullable") + " ", true);
            }
            Ty::Scalar(Scalar::Base64) if annotations.is_empty() => return "byte[]".to_owned(),
            Ty::Scalar(Scalar::Base64) => return format!("byte {annotations}[]"),
            Ty::Declared(id) => (self.declared(*id), String::new()),
            Ty::List(item) => (self.outside("java.util.List"), format!("<{}>", boxed(item))),
            Ty::Map(key, value) => (
                self.outside("java.util.Map"),
                format!("<{}, {}>", boxed(key), boxed(value)),
            ),
            Ty::Scalar(scalar) => {
                if let Some((0, greatest)) = scalar.range() {
                    annotations += &format!(
                        "{}({}) ",
                        self.annotation("Unsigned"),
                        greatest.count_ones()
                    );
                }
                match names_of(*scalar) {
                    (Some(primitive), _) if !is_boxed => (primitive.to_owned(), String::new()),
                    (_, class) => (self.outside(class), String::new()),
                }
            }
        };
        // An annotation stands before the last part of a name.
        let (package, name) = name.split_at(name.rfind('.').map_or(0, |dot| dot + 1));
        format!("{package}{annotations}{name}{arguments}")
    }
}

/// The primitive type, where there is one, and the class.
fn names_of(scalar: Scalar) -> (Option<&'static str>, &'static str) {
    let class = match scalar {
        Scalar::Bool => return (Some("boolean"), "java.lang.Boolean"),
        Scalar::I8 => return (Some("byte"), "java.lang.Byte"),
        Scalar::I16 | Scalar::U8 => return (Some("short"), "java.lang.Short"),
        Scalar::I32 | Scalar::U16 => return (Some("int"), "java.lang.Integer"),
        Scalar::I64 | Scalar::U32 | Scalar::Integer => return (Some("long"), "java.lang.Long"),
        Scalar::F32 => return (Some("float"), "java.lang.Float"),
        Scalar::F64 | Scalar::Number => return (Some("double"), "java.lang.Double"),
        Scalar::U64 | Scalar::I128 | Scalar::U128 | Scalar::Unsigned => "java.math.BigInteger",
        Scalar::Decimal => "java.math.BigDecimal",
        Scalar::String | Scalar::Char => "java.lang.String",
        Scalar::Uuid => "java.util.UUID",
        Scalar::DateTime => "java.time.OffsetDateTime",
        Scalar::LocalDateTime => "java.time.LocalDateTime",
        Scalar::Date => "java.time.LocalDate",
        Scalar::Time => "java.time.LocalTime",
        Scalar::TimeSpan => "java.time.Duration",
        Scalar::Base64 => "byte[]",
        Scalar::Any | Scalar::Never | Scalar::Null => "com.fasterxml.jackson.databind.JsonNode",
    };
    (None, class)
}
