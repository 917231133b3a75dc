-- What a user does in Neovim, after the manual's snippet has set it up. Prints what was seen, as JSON.
local function wait(what, condition)
  assert(vim.wait(120000, condition, 20), 'gave up waiting for ' .. what)
end

local function floating_text()
  for _, window in ipairs(vim.api.nvim_list_wins()) do
    if vim.api.nvim_win_get_config(window).relative ~= '' then
      return table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false), '\n')
    end
  end
end

local function hints()
  return vim.tbl_map(function(hint) return hint.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
end

local seen = {}
vim.cmd.edit('k.cl')
wait('a warning', function() return #vim.diagnostic.get(0) > 0 end)
local warning = vim.diagnostic.get(0)[1]
seen.code = warning.code
seen.underlined = vim.api.nvim_buf_get_text(0, warning.lnum, warning.col, warning.end_lnum, warning.end_col, {})[1]

wait('hints', function() return #hints() > 0 end)
seen.hints = hints()

vim.api.nvim_win_set_cursor(0, { warning.lnum + 1, warning.col })
vim.lsp.buf.hover()
wait('a hover', floating_text)
seen.hover = floating_text()

vim.lsp.buf.code_action({
  apply = true,
  filter = function(action) return vim.startswith(action.title, 'Add `restrict`') end,
})
wait('the warning to give way to the next', function()
  return vim.deep_equal(vim.tbl_map(function(each) return each.code end, vim.diagnostic.get(0)), { 'unused-parallelism' })
end)
wait('new hints', function() return vim.iter(hints()):any(function(hint) return vim.startswith(hint, 'II 1 ') end) end)
vim.cmd.write()
io.stdout:write(vim.json.encode(seen))
