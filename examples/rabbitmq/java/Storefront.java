import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ConnectionFactory;
import java.io.IOException;
import java.math.BigInteger;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import nimbus.generated.NimbusJson;
import shop.ordering.OrderLine;
import shop.ordering.OrderProgress;
import shop.ordering.OrderStatus;
import shop.ordering.PlaceOrder;
import shop.ordering.TrackOrder;

/** Orders from the shop with RabbitMQ's client and the records that {@code nb codegen java} writes. */
public final class Storefront {
    private static final ObjectMapper JSON = NimbusJson.mapper();
    private static final int TIMEOUT_SECONDS = 30;

    private final Channel channel;
    private final String replyQueue;
    private final Map<String, CompletableFuture<JsonNode>> replies = new ConcurrentHashMap<>();
    private volatile boolean wasReturned;

    public static void main(String[] args) throws Exception {
        var factory = new ConnectionFactory();
        factory.setUri(args[0]);
        // This client would take amqps:// for leave to trust any certificate.
        if (factory.isSSL()) throw new IllegalArgumentException("set up TLS with useSslProtocol(SSLContext)");
        try (var connection = factory.newConnection()) {
            var shop = new Storefront(connection.createChannel());
            var orderId = "J-" + Instant.now().getEpochSecond();
            var order = new PlaceOrder(orderId, "Zo\u00eb", List.of(new OrderLine("teapot", 2, BigInteger.valueOf(2_100))));
            shop.send(PlaceOrder.MESSAGE_TOPIC, envelope(PlaceOrder.MESSAGE_TYPES, order));

            JsonNode reply = null;
            for (int attempt = 0; attempt < 240; attempt++) {
                Thread.sleep(500);
                reply = shop.request(TrackOrder.MESSAGE_TOPIC, envelope(TrackOrder.MESSAGE_TYPES, new TrackOrder(orderId)));
                // Until the order's first event has come back to it, the shop answers with a fault.
                if (!reply.at("/messageType/0").asText().equals(OrderProgress.MESSAGE_URN)) continue;
                var progress = JSON.treeToValue(reply.get("message"), OrderProgress.class);
                if (progress.status() == OrderStatus.SHIPPED) {
                    System.out.println("reply: " + orderId + " is " + progress.status());
                    return;
                }
            }
            throw new IllegalStateException(orderId + " was not shipped: " + reply);
        }
    }

    private Storefront(Channel channel) throws IOException {
        this.channel = channel;
        channel.confirmSelect();
        channel.addReturnListener(returned -> wasReturned = true);
        replyQueue = channel.queueDeclare("storefront-" + UUID.randomUUID(), false, true, true, null).getQueue();
        channel.basicConsume(replyQueue, true, (tag, delivery) -> {
            var envelope = JSON.readTree(delivery.getBody());
            var waiting = replies.remove(envelope.path("requestId").asText());
            if (waiting != null) waiting.complete(envelope);
        }, tag -> {});
    }

    private static ObjectNode envelope(List<String> messageTypes, Object message) {
        return JSON.createObjectNode()
                .put("messageId", UUID.randomUUID().toString())
                .put("sentTime", Instant.now().toString())
                .putPOJO("messageType", messageTypes)
                .putPOJO("message", message);
    }

    /** Returns once the broker has put the command in its consumer's queue. */
    private void send(String topic, ObjectNode envelope) throws Exception {
        var properties = new AMQP.BasicProperties.Builder().contentType("application/vnd.masstransit+json").deliveryMode(2).build();
        channel.basicPublish(topic, "", true, properties, JSON.writeValueAsBytes(envelope));
        // The broker returns a command that no queue takes before it confirms it.
        channel.waitForConfirmsOrDie(TimeUnit.SECONDS.toMillis(TIMEOUT_SECONDS));
        if (wasReturned) throw new IOException("nobody consumes " + topic);
    }

    /** The envelope of the reply, or of a fault. */
    private JsonNode request(String topic, ObjectNode envelope) throws Exception {
        var requestId = UUID.randomUUID().toString();
        var reply = new CompletableFuture<JsonNode>();
        replies.put(requestId, reply);
        send(topic, envelope.put("requestId", requestId).put("responseAddress", "queue:" + replyQueue));
        return reply.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
    }
}
