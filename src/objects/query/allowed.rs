//! The functions, types and operators of a query. Each reads nothing but its arguments and the clock.

use sqlparser::ast::{BinaryOperator, DataType, DateTimeField, TrimWhereField};

use super::{Printed, instead, unlisted};
use crate::plan::Engine;

const ON_BOTH: &str = "abs avg ceil ceiling concat concat_ws count cume_dist dense_rank exp first_value floor json_array_length \
    lag last_value lead length ln log log10 lower ltrim max min mod nth_value ntile octet_length percent_rank pow power rank \
    replace round row_number rtrim sign sqrt string_agg substr substring sum trunc upper";

const ON_SQLITE: &str = "char date datetime format glob group_concat hex if ifnull iif instr json json_array json_extract \
    json_group_array json_group_object json_object json_type json_valid julianday like log2 printf quote strftime time timediff \
    total trim typeof unicode unixepoch";

const ON_POSTGRES: &str = "age array_agg array_length array_position array_to_string ascii bool_and bool_or btrim cardinality cbrt \
    char_length character_length chr corr covar_pop covar_samp date date_bin date_part date_trunc div every format initcap \
    isfinite json_agg json_build_array json_build_object json_extract_path_text json_object_agg json_typeof jsonb_agg \
    jsonb_array_length jsonb_build_array jsonb_build_object jsonb_extract_path_text jsonb_object_agg jsonb_typeof justify_days \
    justify_hours justify_interval left lpad make_date make_time make_timestamp md5 mode now percentile_cont percentile_disc \
    regexp_match regexp_replace regr_intercept regr_slope reverse right row_to_json rpad split_part starts_with stddev stddev_pop \
    stddev_samp string_to_array strpos timezone to_char to_date to_json to_jsonb to_number to_timestamp translate var_pop \
    var_samp variance width_bucket";

/// Part of the grammar, so they have no schema and no function of the database's own can take their place.
const KEYWORD_FUNCTIONS: [(&str, Option<Engine>); 6] = [
    ("coalesce", None),
    ("nullif", None),
    ("greatest", Some(Engine::Postgres)),
    ("least", Some(Engine::Postgres)),
    ("grouping", Some(Engine::Postgres)),
    ("row", Some(Engine::Postgres)),
];

const CLOCKS: &str = "current_date current_time current_timestamp localtime localtimestamp";

const TYPES: &str = "bigint,blob,bool,boolean,char,character,character varying,date,decimal,double precision,float,float4,\
    float8,int,int2,int4,int8,integer,interval,json,jsonb,numeric,real,smallint,text,time,timestamp,timestamp with time zone,\
    timestamp without time zone,timestamptz,uuid,varchar";

const OPERATORS: &str = "+,-,*,/,%,^,||,<,<=,=,<>,>=,>,AND,OR,IS,IS NOT,&,|,GLOB,~,~*,!~,!~*,->,->>,#>,#>>,@>,<@,&&,OVERLAPS";

const TIME_FIELDS: &str = "century day decade dow doy epoch hour isodow isoyear microseconds milliseconds minute month quarter \
    second week year";

pub fn function(name: &str, engine: Engine) -> Printed {
    let lower = name.to_ascii_lowercase();
    let is_in = |list: &str| list.split(' ').any(|listed| listed == lower);
    match engine {
        _ if KEYWORD_FUNCTIONS
            .iter()
            .any(|(own, on)| *own == lower && on.is_none_or(|on| on == engine)) =>
        {
            Ok(lower)
        }
        Engine::Postgres if is_in(ON_BOTH) || is_in(ON_POSTGRES) => {
            Ok(format!("pg_catalog.{lower}"))
        }
        Engine::Sqlite if is_in(ON_BOTH) || is_in(ON_SQLITE) => Ok(lower),
        _ => unlisted(format!("{name}()")),
    }
}

/// A function that may stand in FROM.
pub fn series(name: &[String], engine: Engine) -> Printed {
    match (name, engine) {
        ([name], Engine::Postgres) => listed(name, ["generate_series", "unnest"].into_iter()),
        _ => instead("FROM function()", "WITH RECURSIVE"),
    }
}

/// A function that is written with no brackets.
pub fn clock(name: &str) -> Printed {
    listed(name, CLOCKS.split(' '))
}

pub fn operator(operator: &BinaryOperator) -> Printed {
    let text = operator.to_string();
    // The parser takes `>-1` for one operator, where PostgreSQL sees a comparison and a sign.
    match text
        .strip_suffix('-')
        .filter(|start| ["<", "<=", "=", "<>", ">=", ">", "*", "/"].contains(start))
    {
        Some(start) => Ok(format!("{start} -")),
        None => listed(&text, OPERATORS.split(',')),
    }
}

pub fn time_field(field: &DateTimeField) -> Printed {
    let text = field.to_string().to_ascii_lowercase();
    let name = text.trim_matches('\'');
    listed(name.trim_end_matches('s'), TIME_FIELDS.split(' '))
        .or_else(|_| listed(name, TIME_FIELDS.split(' ')))
}

/// A listed name, perhaps with a size such as `(10,2)`, or the brackets of an array.
pub fn data_type(data_type: &DataType) -> Printed {
    let text = data_type.to_string();
    let (item, brackets) = text
        .strip_suffix("[]")
        .map_or((text.as_str(), ""), |item| (item, "[]"));
    let is_size = |size: &str| {
        size.split(',')
            .all(|number| number.trim().parse::<u16>().is_ok())
    };
    let (name, size) = match item
        .strip_suffix(')')
        .and_then(|start| start.split_once('('))
    {
        Some((name, size)) if is_size(size) => (name, format!("({size})")),
        _ => (item, String::new()),
    };
    Ok(format!(
        "{}{size}{brackets}",
        listed(name, TYPES.split(','))?
    ))
}

pub fn trimmer(side: Option<&TrimWhereField>, engine: Engine) -> &'static str {
    match side {
        Some(TrimWhereField::Leading) => "ltrim",
        Some(TrimWhereField::Trailing) => "rtrim",
        _ if engine == Engine::Postgres => "btrim",
        _ => "trim",
    }
}

/// The list's own spelling, never the caller's.
fn listed<'a>(word: &str, mut list: impl Iterator<Item = &'a str>) -> Printed {
    list.find(|listed| listed.eq_ignore_ascii_case(word))
        .map_or_else(|| unlisted(word), |listed| Ok(listed.into()))
}
