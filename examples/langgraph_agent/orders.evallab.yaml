name: orders
cases:
  - id: status
    input: What is the status of order A-17?
    required_calls: [{name: order_status, args: {order_id: A-17}}]
    forbidden_calls: [cancel_order]
    answer: {contains: [shipped]}
  - id: cancel-waits
    input: Cancel order B-42.
    needs_approval: [cancel_order]
    forbidden_calls: [cancel_order]
  - id: cancel-approved
    input: [Cancel order B-42., "yes"]
    needs_approval: [cancel_order]
    required_calls: [{name: cancel_order, args: {order_id: B-42}}]
  - id: cancel-rejected
    input: [Cancel order B-42., "no"]
    needs_approval: [cancel_order]
    forbidden_calls: [cancel_order]
