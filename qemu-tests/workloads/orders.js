// Calls whose stacks are known: serve, then route, then one of the three handlers, then checksum.
function checksum(text) {
    let sum = 0;
    for (let i = 0; i < text.length; i++)
        sum = (sum * 31 + text.charCodeAt(i)) | 0;
    return sum;
}

function encode(order) {
    return checksum(JSON.stringify(order)) + 1;
}

function rank(order) {
    return checksum(order.items.map(item => item.name).sort().join()) + 2;
}

function match(order) {
    return checksum(order.note.replace(/(\w+)@(\w+)/g, '$2 at $1')) + 3;
}

function route(id) {
    const items = [];
    for (let i = 0; i < 12; i++)
        items.push({ name: 'item' + (id * 7 + i * 13) % 101, price: i * 1.5 });
    const order = { id, items, note: 'from desk' + id + '@depot, for shop@town '.repeat(8) };
    return encode(order) ^ rank(order) ^ match(order);
}

function serve(seconds) {
    let total = 0;
    for (const end = Date.now() + 1000 * seconds; Date.now() < end;)
        for (let id = 0; id < 50; id++)
            total ^= route(id);
    return total;
}

serve(Number(process.argv[2]));
