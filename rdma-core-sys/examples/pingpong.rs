//! Sends messages back and forth between two queue pairs on the first device, and checks each byte.
//!
//! The argument is the GID index. The default, 1, is the first IPv4 address of a RoCE port.

mod common;

use common::{completed, ensure, object, pattern, status};
use rdma_core_sys::*;
use std::io::{Error, Result};
use std::ptr::null_mut;

const SIZE: usize = 4096;
const ROUNDS: usize = 100;
const PORT: u8 = 1;

/// A queue pair with its completion queue and one registered buffer, all never freed.
struct End {
    qp: *mut ibv_qp,
    cq: *mut ibv_cq,
    buffer: *mut [u8; SIZE],
    segment: ibv_sge,
}

fn main() -> Result<()> {
    let Some(&device) = common::devices().first() else {
        return Ok(());
    };
    // SAFETY: the device is from the list, and the context is never closed.
    let context = object("open", unsafe { ibv_open_device(device) })?;
    let (mut port, mut gid) = (ibv_port_attr::default(), ibv_gid::default());
    // SAFETY: the context is open, and the query has room for its answer.
    status("query the port", unsafe {
        ibv_query_port(context, PORT, &mut port)
    })?;
    let default_index = u8::from(port.link_layer() == IBV_LINK_LAYER_ETHERNET);
    let gid_index = std::env::args()
        .nth(1)
        .map_or(Ok(default_index), |text| text.parse())
        .map_err(Error::other)?;
    // SAFETY: as above.
    status("query the GID", unsafe {
        ibv_query_gid(context, PORT, gid_index.into(), &mut gid)
    })?;
    let grh = ibv_global_route {
        dgid: gid,
        sgid_index: gid_index,
        hop_limit: 1,
        ..Default::default()
    };
    let address = ibv_ah_attr {
        grh,
        dlid: port.lid,
        is_global: 1,
        port_num: PORT,
        ..Default::default()
    };

    let ends = [End::new(context)?, End::new(context)?];
    ends[0].connect(&ends[1], address, port.active_mtu)?;
    ends[1].connect(&ends[0], address, port.active_mtu)?;
    let mut moved = 0;
    for turn in 0..2 * ROUNDS {
        let message = pattern(SIZE, turn);
        let received = ends[turn % 2].send(&ends[1 - turn % 2], &message)?;
        ensure(received == message, "a message was changed on its way")?;
        moved += received.len();
    }
    println!(
        "{}: {ROUNDS} round trips, {moved} bytes sent, received and checked",
        common::name(device)
    );
    Ok(())
}

impl End {
    fn new(context: *mut ibv_context) -> Result<Self> {
        let buffer = Box::into_raw(Box::new([0; SIZE]));
        // SAFETY: the context is open, each object is checked before use, and the buffer is never
        // freed.
        unsafe {
            let pd = object("allocate a domain", ibv_alloc_pd(context))?;
            let cq = object(
                "create a queue",
                ibv_create_cq(context, 4, null_mut(), null_mut(), 0),
            )?;
            let access = ibv_access_flags::IBV_ACCESS_LOCAL_WRITE.into();
            let mr = object(
                "register memory",
                ibv_reg_mr(pd, buffer.cast(), SIZE, access),
            )?;
            let cap = ibv_qp_cap {
                max_send_wr: 2,
                max_recv_wr: 2,
                max_send_sge: 1,
                max_recv_sge: 1,
                max_inline_data: 0,
            };
            let qp_type = ibv_qp_type::IBV_QPT_RC;
            let mut attr = ibv_qp_init_attr {
                send_cq: cq,
                recv_cq: cq,
                cap,
                qp_type,
                sq_sig_all: 1,
                ..Default::default()
            };
            let qp = object("create a queue pair", ibv_create_qp(pd, &mut attr))?;
            Ok(Self {
                qp,
                cq,
                buffer,
                segment: ibv_sge {
                    addr: buffer as u64,
                    length: SIZE as u32,
                    lkey: (*mr).lkey,
                },
            })
        }
    }

    fn connect(&self, peer: &Self, ah_attr: ibv_ah_attr, path_mtu: ibv_mtu::Type) -> Result<()> {
        use ibv_qp_attr_mask as Mask;
        let init = Mask::IBV_QP_PKEY_INDEX | Mask::IBV_QP_PORT | Mask::IBV_QP_ACCESS_FLAGS;
        let route = Mask::IBV_QP_AV | Mask::IBV_QP_PATH_MTU | Mask::IBV_QP_DEST_QPN;
        let receive =
            Mask::IBV_QP_RQ_PSN | Mask::IBV_QP_MAX_DEST_RD_ATOMIC | Mask::IBV_QP_MIN_RNR_TIMER;
        let retry = Mask::IBV_QP_TIMEOUT | Mask::IBV_QP_RETRY_CNT | Mask::IBV_QP_RNR_RETRY;
        let send = Mask::IBV_QP_SQ_PSN | Mask::IBV_QP_MAX_QP_RD_ATOMIC;
        let mut attr = ibv_qp_attr {
            port_num: PORT,
            ah_attr,
            path_mtu,
            timeout: 18,
            retry_cnt: 7,
            rnr_retry: 7,
            ..Default::default()
        };
        // SAFETY: the peer's queue pair is live.
        attr.dest_qp_num = unsafe { (*peer.qp).qp_num };
        let states = [
            (ibv_qp_state::IBV_QPS_INIT, init),
            (ibv_qp_state::IBV_QPS_RTR, route | receive),
            (ibv_qp_state::IBV_QPS_RTS, retry | send),
        ];
        for (state, mask) in states {
            attr.qp_state = state;
            // SAFETY: the queue pair is live, and the library only reads the attributes.
            status("connect", unsafe {
                ibv_modify_qp(self.qp, &mut attr, (mask | Mask::IBV_QP_STATE).into())
            })?;
        }
        Ok(())
    }

    /// Sends `message`, and returns what the peer received.
    fn send(&self, peer: &Self, message: &[u8]) -> Result<Vec<u8>> {
        let (mut from, mut to) = (self.segment, peer.segment);
        let mut receive = ibv_recv_wr {
            sg_list: &mut to,
            num_sge: 1,
            ..Default::default()
        };
        let mut send = ibv_send_wr {
            sg_list: &mut from,
            num_sge: 1,
            opcode: ibv_wr_opcode::IBV_WR_SEND,
            ..Default::default()
        };
        // SAFETY: each buffer is touched only while no request uses it, and the provider copies
        // requests.
        unsafe {
            (*self.buffer).copy_from_slice(message);
            status(
                "post a receive",
                ibv_post_recv(peer.qp, &mut receive, &mut null_mut()),
            )?;
            status(
                "post a send",
                ibv_post_send(self.qp, &mut send, &mut null_mut()),
            )?;
            self.wait()?;
            let length = peer.wait()?.byte_len as usize;
            Ok((&*peer.buffer)[..length].to_vec())
        }
    }

    fn wait(&self) -> Result<ibv_wc> {
        let mut wc = ibv_wc::default();
        loop {
            // SAFETY: the queue is live, and there is room for one completion.
            match unsafe { ibv_poll_cq(self.cq, 1, &mut wc) } {
                0 => std::thread::yield_now(),
                1 => return completed(&wc).map(|()| wc),
                _ => return Err(Error::other("the completion queue failed")),
            }
        }
    }
}
