//! The types of a statement's parameters and columns: how they are learnt, and remembered.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use postgres_protocol::Oid;
use postgres_protocol::message::backend::{Message, ParameterDescriptionBody, RowDescriptionBody};
use tokio_postgres::fallible_iterator::{FallibleIterator, convert};
use tokio_postgres::types::{Kind, Type};

use super::error::Error;
use super::wire::{UNNAMED, Wire};

/// All descriptions are forgotten when together they would take about this much memory.
const MAX_REMEMBERED_BYTES: usize = 8 << 20;

/// Lists some types, and those that they are domains or arrays of.
const TYPES: &str = "WITH RECURSIVE wanted (oid) AS (
        SELECT pg_catalog.unnest($1)
        UNION SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END
        FROM wanted JOIN pg_catalog.pg_type USING (oid))
    SELECT oid, typbasetype, typelem FROM wanted JOIN pg_catalog.pg_type USING (oid)";

/// What the server says about a statement. It changes when a table that the statement uses does.
#[derive(Default)]
pub struct Signature {
    parameters: Vec<Oid>,
    columns: Vec<(String, Oid)>,
}

#[derive(Default)]
pub struct Description {
    /// The types to parse the statement with. They include those that the server cannot infer.
    pub stated: Vec<Type>,
    pub signature: Signature,
    pub parameters: Vec<Type>,
    pub columns: Vec<Type>,
}

/// The descriptions that the connections of one pool share.
#[derive(Default)]
pub struct Descriptions(RwLock<Remembered>);

#[derive(Default)]
struct Remembered {
    by_text: HashMap<String, Variants>,
    bytes: usize,
}

/// A statement's descriptions, by the types that its arguments have of their own.
type Variants = HashMap<Vec<Type>, Arc<Description>>;

impl Signature {
    /// Reads the answer to [`Wire::describe`].
    pub async fn receive(wire: &mut Wire) -> Result<Self, Error> {
        let (parameters, row) = receive_parts(wire).await?;
        let mut columns = Vec::new();
        if let Some(row) = row {
            let fields = row.fields();
            columns = fields
                .map(|field| Ok((field.name().into(), field.type_oid())))
                .collect()?;
        }
        Ok(Self {
            parameters: parameters.parameters().collect()?,
            columns,
        })
    }

    /// Reads the answer to [`Wire::describe`], and returns whether it is this signature.
    pub async fn is_confirmed(&self, wire: &mut Wire) -> Result<bool, Error> {
        let (parameters, row) = receive_parts(wire).await?;
        let known_parameters = convert(self.parameters.iter().copied().map(Ok));
        let known_columns = self.columns.iter().map(|(name, oid)| (&**name, *oid));
        let has_same_columns = match &row {
            Some(row) => {
                let columns = row
                    .fields()
                    .map(|field| Ok((field.name(), field.type_oid())));
                columns.eq(convert(known_columns.map(Ok)))?
            }
            None => self.columns.is_empty(),
        };
        Ok(has_same_columns && parameters.parameters().eq(known_parameters)?)
    }

    pub fn column_names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| &**name).collect()
    }
}

async fn receive_parts(
    wire: &mut Wire,
) -> Result<(ParameterDescriptionBody, Option<RowDescriptionBody>), Error> {
    match (wire.receive().await?, wire.receive().await?) {
        (Message::ParameterDescription(parameters), Message::RowDescription(row)) => {
            Ok((parameters, Some(row)))
        }
        (Message::ParameterDescription(parameters), Message::NoData) => Ok((parameters, None)),
        _ => Err(Error::unexpected()),
    }
}

impl Description {
    /// It takes a round trip if the signature has a type that is not built in.
    pub async fn of(
        signature: Signature,
        stated: Vec<Type>,
        wire: &mut Wire,
    ) -> Result<Self, Error> {
        let columns = signature.columns.iter().map(|(_, oid)| oid);
        let all = signature.parameters.iter().chain(columns.clone());
        let custom: Vec<_> = all.filter(|oid| Type::from_oid(**oid).is_none()).collect();
        let catalog = Catalog::look_up(&custom, wire).await?;
        let type_of = |oid: &Oid| catalog.type_of(*oid);
        Ok(Self {
            stated,
            parameters: signature.parameters.iter().map(type_of).collect(),
            columns: columns.map(type_of).collect(),
            signature,
        })
    }
}

/// For each type, the type that it is a domain of and the type that it is an array of, or else 0.
#[derive(Default)]
struct Catalog(HashMap<Oid, (Oid, Oid)>);

impl Catalog {
    async fn look_up(types: &[&Oid], wire: &mut Wire) -> Result<Self, Error> {
        let mut catalog = Self::default();
        if types.is_empty() {
            return Ok(catalog);
        }
        let list: Vec<_> = types.iter().map(ToString::to_string).collect();
        wire.parse(UNNAMED, TYPES, &[Type::OID_ARRAY])?;
        wire.execute(UNNAMED, [Some(format!("{{{}}}", list.join(",")))])?;
        wire.sync();
        for row in wire.rows().await? {
            let numbers: Vec<Oid> = row.iter().flat_map(|text| text.parse()).collect();
            if let [oid, base, item] = numbers[..] {
                catalog.0.insert(oid, (base, item));
            }
        }
        wire.finish().await?;
        Ok(catalog)
    }

    fn type_of(&self, oid: Oid) -> Type {
        Type::from_oid(oid).unwrap_or_else(|| {
            let kind = match self.0.get(&oid) {
                None | Some((0, 0)) => Kind::Simple,
                Some((0, item)) => Kind::Array(self.type_of(*item)),
                Some((base, _)) => Kind::Domain(self.type_of(*base)),
            };
            Type::new(String::new(), oid, kind, String::new())
        })
    }
}

impl Descriptions {
    pub fn get(&self, text: &str, types: &[Type]) -> Option<Arc<Description>> {
        self.0.read().by_text.get(text)?.get(types).cloned()
    }

    pub fn insert(&self, text: &str, types: Vec<Type>, description: Arc<Description>) {
        const BYTES_PER_ITEM: usize = 128;
        let items = 4 + types.len() + description.columns.len();
        let bytes = text.len() + items * BYTES_PER_ITEM;
        if bytes > MAX_REMEMBERED_BYTES / 16 {
            return;
        }
        let mut remembered = self.0.write();
        if remembered.bytes + bytes > MAX_REMEMBERED_BYTES {
            *remembered = Remembered::default();
        }
        remembered.bytes += bytes;
        let variants = remembered.by_text.entry(text.into()).or_default();
        variants.insert(types, description);
    }

    /// When one description is outdated, others of the same table probably are too.
    pub fn forget_all(&self) {
        *self.0.write() = Remembered::default();
    }
}
