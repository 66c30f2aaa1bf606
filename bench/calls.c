/* Posts and polls through a function table that does nothing. calls.rs is the same in Rust. */
#include <infiniband/verbs.h>
#include <stdlib.h>

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) { return 0; }
static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) { return 0; }
static int poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc) { return 0; }

__attribute__((noipa)) static void run(struct ibv_qp *qp, struct ibv_cq *cq, long rounds)
{
    for (; rounds != 0; rounds--) {
        ibv_post_send(qp, NULL, NULL);
        ibv_post_recv(qp, NULL, NULL);
        ibv_poll_cq(cq, 1, NULL);
    }
}

int main(int argc, char **argv)
{
    struct ibv_context context = { .ops = { .post_send = post_send, .post_recv = post_recv, .poll_cq = poll_cq } };
    run(&(struct ibv_qp){ .context = &context }, &(struct ibv_cq){ .context = &context }, atol(argv[1]));
}
