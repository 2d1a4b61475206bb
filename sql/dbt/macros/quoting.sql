{# Converts names, labels and numbers to SQL. The dialects are in generated/dialects.sql. #}

{% macro raise_error(message) %}
  {{ exceptions.raise_compiler_error("fourfold: " ~ message) }}
{% endmacro %}

{% macro get_dialect() %}
  {{ return(adapter.dispatch("get_dialect", "fourfold")()) }}
{% endmacro %}

{% macro default__get_dialect() %}
  {{ fourfold.raise_error("There is no dialect for the adapter " ~ adapter.type() ~ ".") }}
{% endmacro %}

{% macro fill_template(key, argument="") %}
  {{ return(fourfold.get_dialect()[key].replace("{0}", argument)) }}
{% endmacro %}

{% macro escape_and_quote(text, quote, escapes) %}
  {% set escaped = namespace(text=text) %}
  {% for raw, replacement in escapes.items() %}
    {% set escaped.text = escaped.text.replace(raw, replacement) %}
  {% endfor %}
  {{ return(quote ~ escaped.text ~ quote) }}
{% endmacro %}

{% macro quote_text(text) %}
  {{ return(fourfold.escape_and_quote(text, "'", fourfold.get_dialect()["text escapes"])) }}
{% endmacro %}

{# A plain identifier is case-folded as if it were unquoted, unless `name` is in double quotes. #}
{% macro quote_column(name) %}
  {% if name is not string %}
    {{ fourfold.raise_error(name ~ " is not the name of a column. Pass text.") }}
  {% endif %}
  {% set dialect = fourfold.get_dialect() %}
  {% set plain = modules.re.fullmatch('("?)([A-Za-z_][A-Za-z0-9_]*)\\1', name) %}
  {% if plain and dialect.folds %}
    {% set name = plain[2] if plain[1] else name.upper() if dialect.folds == "upper" else name.lower() %}
  {% endif %}
  {% set quoted = fourfold.escape_and_quote(name, dialect.quote, dialect["name escapes"]) %}
  {% set has_substitution = "${" in name and "${" in dialect["text escapes"] %}
  {{ return("IDENTIFIER(" ~ fourfold.quote_text(quoted) ~ ")" if has_substitution else quoted) }}
{% endmacro %}

{% macro format_number(value) %}
  {% if value is not number or value - value != 0 %}
    {{ fourfold.raise_error("Expected a finite number, but got " ~ value ~ ".") }}
  {% endif %}
  {{ return(fourfold.fill_template("to_float:decimal", "'" ~ value * 1 ~ "'")) }}
{% endmacro %}
