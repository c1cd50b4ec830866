//! An XML answer as templates see it.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};
use serde::Deserialize;

use super::{Failure, parse_xml};

pub fn xml_tree(text: &str) -> Result<Value, Failure> {
    let tree = parse_xml(text).map_err(Failure::UpstreamXml)?;
    Value::deserialize(tree).map_err(Failure::internal)
}

/// The members of a document are its tree, and the document itself is written as its text.
#[derive(Debug)]
pub struct XmlDocument {
    pub text: Value,
    tree: Value,
}

impl XmlDocument {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        Ok(Self {
            text: text.into(),
            tree: xml_tree(text)?,
        })
    }
}

impl Object for XmlDocument {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.tree.as_object()?.get_value(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.tree.try_iter().into_iter().flatten().collect())
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.text)
    }
}
