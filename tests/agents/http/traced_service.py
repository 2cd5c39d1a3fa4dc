"""An agent that shows no calls in its replies, and traces them with MLflow's own library."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import mlflow


@mlflow.trace(span_type="TOOL")
def order_status(order_id):
    return f"{order_id} has shipped"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        with mlflow.start_span("agent", "AGENT") as span:
            span.set_inputs({"messages": messages})
            answer = order_status(messages[-1]["content"])
            span.set_outputs(answer)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"answer": answer, "trace_id": span.trace_id}).encode())

    def do_GET(self):
        self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    mlflow.set_experiment("orders")
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
