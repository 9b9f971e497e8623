// After each reply, show the end of the chat and make room for the next message.

const result = document.getElementById("result");
const field = document.querySelector("#say [name=text]");

new MutationObserver(() => {
  const turns = result.querySelector(".turns");
  turns.scrollTop = turns.scrollHeight;
  if (field.value === [...turns.querySelectorAll(".customer")].at(-1).textContent) field.value = "";
  field.focus();
}).observe(result, { childList: true });
