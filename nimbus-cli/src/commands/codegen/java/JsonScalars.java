package nimbus.generated;

import static com.fasterxml.jackson.databind.node.JsonNodeFactory.instance;
import static java.time.format.DateTimeFormatter.ISO_DATE_TIME;
import static java.time.format.DateTimeFormatter.ISO_LOCAL_DATE_TIME;
import static java.time.format.DateTimeFormatter.ISO_LOCAL_TIME;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import java.lang.invoke.MethodType;
import java.lang.reflect.AnnotatedType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Base64;
import java.util.Locale;
import java.util.UUID;
import java.util.regex.Pattern;

/** Values with no parts. Nothing is coerced or rounded on the way in. */
final class JsonScalars {
    /** .NET's TimeSpan: sign, days, hours, minutes, seconds and their fraction. */
    private static final Pattern TIME_SPAN = Pattern.compile("(-?)(?:(\\d+)\\.)?(\\d+):(\\d+):(\\d+(?:\\.\\d+)?)");

    private JsonScalars() {}

    static Object read(JsonNode json, AnnotatedType annotated, String path) {
        var type = boxed(annotated);
        try {
            var value = type == JsonNode.class ? json
                    : json.isTextual() ? text(json.textValue(), type)
                    : json.isNumber() ? number(json, type, path)
                    : json.isBoolean() && type == Boolean.class ? (Object) json.booleanValue()
                    : null;
            if (value != null) return checked(value, annotated, path);
        } catch (NimbusJson.Mismatch mismatch) {
            throw mismatch;
        } catch (ArithmeticException | DateTimeException | IllegalArgumentException failure) {
            // Reported below, with its path.
        }
        throw expected("a value of " + type.getSimpleName(), json, path);
    }

    /** A map's key as the JSON value that it stands for. */
    static JsonNode key(String key, AnnotatedType annotated) {
        var type = boxed(annotated);
        if (Number.class.isAssignableFrom(type) && key.matches("-?\\d+")) return instance.numberNode(new BigInteger(key));
        if (type == Boolean.class && key.matches("(?i)true|false")) return instance.booleanNode(Boolean.parseBoolean(key));
        return instance.textNode(key);
    }

    private static Object text(String text, Class<?> type) {
        if (type == String.class) return text;
        // MassTransit writes a decimal as a string.
        if (type == BigDecimal.class) return new BigDecimal(text);
        if (type == UUID.class) return text.length() == 36 ? UUID.fromString(text) : null;
        if (type == byte[].class) return Base64.getDecoder().decode(text);
        if (type == LocalDate.class) return LocalDate.parse(text.replaceFirst("T00:00:00Z?$", ""));
        if (type == LocalTime.class) return LocalTime.parse(text);
        if (type == OffsetDateTime.class) return moment(text);
        if (type == LocalDateTime.class) return moment(text).withOffsetSameInstant(ZoneOffset.UTC).toLocalDateTime();
        if (type != Duration.class) return null;
        var span = TIME_SPAN.matcher(text);
        return Duration.parse(span.matches() ? span.replaceFirst("$1P0$2DT$3H$4M$5S") : text);
    }

    private static OffsetDateTime moment(String text) {
        var moment = ISO_DATE_TIME.parseBest(text, OffsetDateTime::from, LocalDateTime::from);
        return moment instanceof LocalDateTime local ? local.atOffset(ZoneOffset.UTC) : (OffsetDateTime) moment;
    }

    private static Object number(JsonNode json, Class<?> type, String path) {
        if (type == Double.class) return Double.valueOf(json.asText());
        if (type == Float.class) return Float.valueOf(json.asText());
        if (type == BigDecimal.class) {
            if (!json.isDouble()) return json.decimalValue();
            throw new NimbusJson.Mismatch(path, "this decimal was rounded to a double; read the tree with NimbusJson.mapper()");
        }
        if (!json.isIntegralNumber()) return null;
        var whole = json.bigIntegerValue();
        if (type == Byte.class) return whole.byteValueExact();
        if (type == Short.class) return whole.shortValueExact();
        if (type == Integer.class) return whole.intValueExact();
        if (type == Long.class) return whole.longValueExact();
        return type == BigInteger.class ? whole : null;
    }

    static JsonNode write(Object value, AnnotatedType type, String path) {
        checked(value, type, path);
        if (value instanceof JsonNode json) return json;
        if (value instanceof Boolean flag) return instance.booleanNode(flag);
        if (value instanceof Float number) return instance.numberNode(number);
        if (value instanceof Double number) return instance.numberNode(number);
        if (value instanceof BigDecimal number) return new DecimalNode(number);
        if (value instanceof Number) return instance.numberNode(new BigInteger(value.toString()));
        if (value instanceof byte[] bytes) return instance.textNode(Base64.getEncoder().encodeToString(bytes));
        if (value instanceof OffsetDateTime moment) return instance.textNode(moment.toInstant().toString());
        if (value instanceof LocalDateTime moment) return instance.textNode(ISO_LOCAL_DATE_TIME.format(moment));
        // .NET refuses a time of day or a span with more than seven digits after the point.
        if (value instanceof LocalTime time) return instance.textNode(ISO_LOCAL_TIME.format(time.withNano(time.getNano() / 100 * 100)));
        if (value instanceof Duration span) {
            var size = span.abs();
            return instance.textNode(String.format(Locale.ROOT, "%s%s%02d:%02d:%02d.%07d", span.isNegative() ? "-" : "",
                    size.toDays() == 0 ? "" : size.toDays() + ".", size.toHoursPart(), size.toMinutesPart(), size.toSecondsPart(), size.getNano() / 100));
        }
        return instance.textNode(value.toString());
    }

    /** Refuses what Java's type holds and Rust's does not. */
    private static Object checked(Object value, AnnotatedType type, String path) {
        var unsigned = type.getAnnotation(NimbusJson.Unsigned.class);
        if (unsigned != null) {
            var whole = new BigInteger(value.toString());
            if (whole.signum() < 0 || whole.bitLength() > unsigned.value()) {
                throw new NimbusJson.Mismatch(path, value + " is not an unsigned number of " + unsigned.value() + " bits");
            }
        }
        if ((value instanceof Double || value instanceof Float) && !Double.isFinite(((Number) value).doubleValue())) {
            throw new NimbusJson.Mismatch(path, "JSON has no " + value);
        }
        if (value instanceof BigDecimal number) {
            var digits = number.stripTrailingZeros();
            if (digits.scale() > 28 || digits.scale() < -28 || digits.setScale(Math.max(digits.scale(), 0)).unscaledValue().abs().bitLength() > 96) {
                throw new NimbusJson.Mismatch(path, value + " does not fit a decimal (28 digits); round it first");
            }
        }
        return value;
    }

    private static Class<?> boxed(AnnotatedType type) {
        return MethodType.methodType((Class<?>) type.getType()).wrap().returnType();
    }

    static NimbusJson.Mismatch expected(String what, JsonNode json, String path) {
        return new NimbusJson.Mismatch(path, "expected " + what + ", found " + (json.isObject() ? "an object" : json.isArray() ? "an array" : json));
    }
}
